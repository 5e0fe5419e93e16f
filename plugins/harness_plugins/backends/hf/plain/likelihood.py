"""Log-probabilities of one batch."""

import inspect
import math
from collections.abc import Sequence
from typing import Any

import torch

from harness_plugins.backends.hf.logits import best_and_log_probabilities
from harness_plugins.backends.hf.padding import padded
from harness_plugins.backends.local.scoring import Likelihood
from harness_plugins.backends.local.tokens import Ids, Scored


def likelihoods(model: Any, rows: Sequence[Sequence[Scored]]) -> list[Likelihood]:
    """Score each piece. The pieces of a row differ only in their last token."""
    predicting = _decoder_logits if model.config.is_encoder_decoder else _causal_logits
    predicted = predicting(model, [row[0] for row in rows])
    return [
        _likelihood(logits, piece.continuation)
        for row, logits in zip(rows, predicted, strict=True)
        for piece in row
    ]


def takes(model: Any, argument: str) -> bool:
    return argument in inspect.signature(model.forward).parameters


def _likelihood(logits: torch.Tensor, continuation: Ids) -> Likelihood:
    wanted = torch.tensor(continuation, dtype=torch.long, device=logits.device)
    each = torch.arange(len(wanted), device=logits.device)
    best, log_probabilities = best_and_log_probabilities(logits, each, wanted)
    return Likelihood(math.fsum(log_probabilities), best == list(continuation))


def _causal_logits(model: Any, rows: Sequence[Scored]) -> list[torch.Tensor]:
    # Padding on the right comes after every token that counts, so no architecture can mind it.
    ids, mask = padded([row.context + row.continuation[:-1] for row in rows], "right", model.device)
    needed = ids.shape[1] - min(len(row.context) for row in rows) + 1
    only_those = {"logits_to_keep": needed} if takes(model, "logits_to_keep") else {}
    logits = model(input_ids=ids, attention_mask=mask, use_cache=False, **only_those).logits
    skipped = ids.shape[1] - logits.shape[1]
    return [
        logits[index, len(row.context) - 1 - skipped :][: len(row.continuation)]
        for index, row in enumerate(rows)
    ]


def _decoder_logits(model: Any, rows: Sequence[Scored]) -> list[torch.Tensor]:
    # The encoder reads a prompt once for all its labels.
    places: dict[tuple[int, ...], int] = {}
    of_row = [places.setdefault(tuple(row.context), len(places)) for row in rows]
    ids, mask = padded(list(places), "right", model.device)
    encoded = model.get_encoder()(input_ids=ids, attention_mask=mask)
    encoded["last_hidden_state"] = encoded.last_hidden_state[of_row]
    start = model.generation_config.decoder_start_token_id
    written, _ = padded([[start, *row.continuation[:-1]] for row in rows], "right", model.device)
    logits = model(
        encoder_outputs=encoded, attention_mask=mask[of_row], decoder_input_ids=written
    ).logits
    return [logits[index, : len(row.continuation)] for index, row in enumerate(rows)]
