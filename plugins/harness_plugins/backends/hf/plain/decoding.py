"""Greedy decoding of one batch."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import GenerationConfig, StoppingCriteria, StoppingCriteriaList

from harness_plugins.backends.hf.logits import check_numbers
from harness_plugins.backends.hf.padding import padded
from harness_plugins.backends.local.generation import Generation


class _AllDone(StoppingCriteria):
    def __init__(self, generations: Sequence[Generation]) -> None:
        self._generations = generations

    def __call__(self, input_ids: Any, scores: Any, **_: Any) -> Any:
        for generation, token in zip(self._generations, input_ids[:, -1].tolist(), strict=True):
            generation.add(token)
        return torch.tensor(
            [generation.done for generation in self._generations], device=input_ids.device
        )


def decode(model: Any, generations: Sequence[Generation]) -> None:
    side = "right" if model.config.is_encoder_decoder else "left"
    ids, mask = padded([generation.prompt for generation in generations], side, model.device)
    # Replaced and not overridden: `generate` fills every gap from the checkpoint's own settings.
    model.generation_config = GenerationConfig(
        do_sample=False,
        max_new_tokens=max(generation.most_tokens for generation in generations),
        pad_token_id=0,
        decoder_start_token_id=model.generation_config.decoder_start_token_id,
    )
    model.generate(
        input_ids=ids,
        attention_mask=mask,
        logits_processor=[_checked],
        stopping_criteria=StoppingCriteriaList([_AllDone(generations)]),
    )


def _checked(input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
    check_numbers(scores)
    return scores
