"""Greedy decoding of one batch."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from transformers import DynamicCache, GenerationConfig, StoppingCriteria, StoppingCriteriaList
from transformers.cache_utils import DynamicLayer

from harness import UserError
from harness_plugins.hf.padding import padded
from harness_plugins.local.drafts import Draft
from harness_plugins.local.tokens import common_length


def decode(model: Any, drafts: Sequence[Draft]) -> None:
    if has_plain_cache(model):
        _decode_sharing_the_prefix(model, drafts)
    else:
        _decode_with_generate(model, drafts)


def takes(model: Any, argument: str) -> bool:
    return argument in inspect.signature(model.forward).parameters


def check_numbers(logits: torch.Tensor) -> None:
    """The argmax of NaN is a token like any other, and would be scored as the model's answer."""
    if not logits.amax(dim=-1).isfinite().all():
        raise UserError(
            "The model computes NaN or infinity. If it runs in float16, try --set "
            "model.dtype=bfloat16 or float32. Otherwise its weights are damaged."
        )


def has_plain_cache(model: Any) -> bool:
    """Whether the model keeps a key and a value for every token, and nothing else."""
    return (
        not model.config.is_encoder_decoder
        and all(takes(model, argument) for argument in ("cache", "position_ids", "logits_to_keep"))
        and all(type(layer) is DynamicLayer for layer in DynamicCache(config=model.config).layers)
    )


def _decode_sharing_the_prefix(model: Any, drafts: Sequence[Draft]) -> None:
    """Computes the few-shot examples once for all rows, and drops each row when it is done."""
    prompts = [draft.prompt for draft in drafts]
    ids, mask = padded(prompts, "left", model.device)
    shared = min(common_length(prompts), min(map(len, prompts)) - 1) if len(drafts) > 1 else 0
    cache = _prefix_cache(model, prompts[0][:shared], [ids.shape[1] - len(p) for p in prompts])
    ids = ids[:, shared:]
    while True:
        positions = (mask.cumsum(dim=1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        logits = model(
            input_ids=ids,
            attention_mask=mask,
            position_ids=positions,
            cache=cache,
            use_cache=True,
            logits_to_keep=1,
        ).logits
        check_numbers(logits)
        ids = logits.argmax(dim=-1).to(mask.device)
        for draft, [token] in zip(drafts, ids.tolist(), strict=True):
            draft.add(token)
        going_on = [row for row, draft in enumerate(drafts) if not draft.done]
        if not going_on:
            return
        if len(going_on) < len(drafts):
            cache.reorder_cache(torch.LongTensor(going_on))
            drafts, ids, mask = [drafts[row] for row in going_on], ids[going_on], mask[going_on]
        mask = torch.nn.functional.pad(mask, (0, 1), value=1)


def _prefix_cache(model: Any, prefix: list[int], paddings: Sequence[int]) -> DynamicCache:
    """The cache for the batch's first `len(prefix)` columns.

    Each row's copy is shifted by its padding. What wraps around lands under the mask.
    """
    cache = DynamicCache(config=model.config)
    if prefix:
        ids = torch.tensor([prefix], device=model.device)
        model(input_ids=ids, cache=cache, use_cache=True, logits_to_keep=1)
        layers: Sequence[Any] = cache.layers
        for layer in layers:
            layer.keys = torch.cat([layer.keys.roll(shift, dims=2) for shift in paddings])
            layer.values = torch.cat([layer.values.roll(shift, dims=2) for shift in paddings])
    return cache


class _AllDone(StoppingCriteria):
    def __init__(self, drafts: Sequence[Draft]) -> None:
        self._drafts = drafts

    def __call__(self, input_ids: Any, scores: Any, **_: Any) -> Any:
        for draft, token in zip(self._drafts, input_ids[:, -1].tolist(), strict=True):
            draft.add(token)
        return torch.tensor([draft.done for draft in self._drafts], device=input_ids.device)


def _decode_with_generate(model: Any, drafts: Sequence[Draft]) -> None:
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
