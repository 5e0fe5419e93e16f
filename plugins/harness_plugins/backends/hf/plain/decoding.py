"""Greedy decoding of one batch."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import GenerationConfig, StoppingCriteria, StoppingCriteriaList

from harness_plugins.backends.hf.logits import check_numbers
from harness_plugins.backends.hf.padding import padded
from harness_plugins.backends.local.drafts import Draft


class _AllDone(StoppingCriteria):
    def __init__(self, drafts: Sequence[Draft]) -> None:
        self._drafts = drafts

    def __call__(self, input_ids: Any, scores: Any, **_: Any) -> Any:
        for draft, token in zip(self._drafts, input_ids[:, -1].tolist(), strict=True):
            draft.add(token)
        return torch.tensor([draft.done for draft in self._drafts], device=input_ids.device)


def decode(model: Any, drafts: Sequence[Draft]) -> None:
    side = "right" if model.config.is_encoder_decoder else "left"
    ids, mask = padded([draft.prompt for draft in drafts], side, model.device)
    # Replaced and not overridden: `generate` fills every gap from the checkpoint's own settings.
    model.generation_config = GenerationConfig(
        do_sample=False,
        max_new_tokens=max(draft.most_tokens for draft in drafts),
        pad_token_id=0,
        decoder_start_token_id=model.generation_config.decoder_start_token_id,
    )
    model.generate(
        input_ids=ids,
        attention_mask=mask,
        logits_processor=[_checked],
        stopping_criteria=StoppingCriteriaList([_AllDone(drafts)]),
    )


def _checked(input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
    check_numbers(scores)
    return scores
