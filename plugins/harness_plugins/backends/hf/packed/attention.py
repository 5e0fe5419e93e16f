"""The attention function that a model's layers call in a packed pass, over one shared KV cache."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from transformers import AttentionInterface

from harness_plugins.backends.hf.packed import kernels
from harness_plugins.backends.hf.packed.layout import NONE, Block, blocks_of, results_of_each_token
from harness_plugins.backends.hf.packed.schedule import Span

NAME = "harness_packed"


class KVCache:
    """Every layer's keys and values, as (slots, heads, width). A slot holds one token."""

    def __init__(self, slots: int) -> None:
        self._slots = slots
        self._of_layer: dict[torch.nn.Module, list[Tensor]] = {}

    @property
    def bytes(self) -> int:
        return sum(tensor.nbytes for pair in self._of_layer.values() for tensor in pair)

    def store(self, layer: torch.nn.Module, slots: Tensor, *new: Tensor) -> list[Tensor]:
        if layer not in self._of_layer:
            self._of_layer[layer] = [part.new_empty(self._slots, *part.shape[1:]) for part in new]
        return [
            kept.index_copy_(0, slots, part)
            for kept, part in zip(self._of_layer[layer], new, strict=True)
        ]


class _DeviceBlock(NamedTuple):
    batch: int
    size: int
    keys: slice | Tensor
    mask: Tensor | None


class _Plan:
    """A pass's blocks as tensors, which all layers on one device use."""

    def __init__(self, spans: Sequence[Span], like: Tensor, group: int) -> None:
        blocks, self._like, self._group = blocks_of(spans), like, group
        self.written = self._tensor(np.concatenate([span.slots[span.start :] for span in spans]))
        queries = np.concatenate([block.queries.ravel() for block in blocks])
        self.queries = self._tensor(queries.clip(min=0))
        self.blocks = [self._placed(block) for block in blocks]
        results = results_of_each_token(blocks).T
        self.results = self._tensor(results.clip(min=0))
        self.is_absent = self._tensor(results == NONE)[:, :, None, None]

    def _placed(self, block: Block) -> _DeviceBlock:
        if isinstance(block.keys, slice):
            return _DeviceBlock(1, block.queries.size, block.keys, None)
        visible = self._tensor(block.visible).repeat_interleave(self._group, dim=1)[:, None]
        mask = self._like.new_zeros(visible.shape).masked_fill_(~visible, -torch.inf)
        return _DeviceBlock(len(mask), block.queries.size, self._tensor(block.keys.ravel()), mask)

    def _tensor(self, array: Any) -> Tensor:
        return torch.as_tensor(array, device=self._like.device).contiguous()


class _Pass:
    def __init__(self, spans: Sequence[Span], kv_cache: KVCache) -> None:
        self._spans = spans
        self._kv_cache = kv_cache
        self._plans: dict[tuple[torch.device, torch.dtype], _Plan] = {}

    def attend(self, layer: Any, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        """Attend over the cache. Inputs and output have the shape (tokens, heads, width)."""
        heads, width = key.shape[1:]
        # The query heads that share a key head count as more queries, so no key is repeated.
        query = query.unflatten(1, (heads, -1))
        if (where := (query.device, query.dtype)) not in self._plans:
            self._plans[where] = _Plan(self._spans, query, group=query.shape[2])
        plan = self._plans[where]
        kv_cache = self._kv_cache.store(layer, plan.written, key, value)
        gathered = query.index_select(0, plan.queries).transpose(1, 2).contiguous()
        outputs, log_sums = [], []
        for block, queries in zip(
            plan.blocks, gathered.split([block.size for block in plan.blocks]), strict=True
        ):
            parts = (queries, *(_rows(kept, block.keys) for kept in kv_cache))
            inputs = [part.view(block.batch, -1, heads, width).transpose(1, 2) for part in parts]
            output, log_sum = kernels.attend(inputs[0], inputs[1], inputs[2], block.mask, scale)
            outputs.append(output.transpose(1, 2).reshape(queries.shape))
            log_sums.append(log_sum.transpose(1, 2).reshape(queries.shape[:-1]))
        merged = _merged(torch.cat(outputs), torch.cat(log_sums), plan)
        return merged.to(query.dtype).transpose(1, 2).flatten(1, 2)


def _rows(kept: Tensor, slots: slice | Tensor) -> Tensor:
    return kept[slots] if isinstance(slots, slice) else kept.index_select(0, slots)


def _merged(outputs: Tensor, log_sums: Tensor, plan: _Plan) -> Tensor:
    """A softmax over all keys is the mean of those over each block, weighted by their sums."""
    weights = log_sums[plan.results].masked_fill_(plan.is_absent, -torch.inf).softmax(dim=0)
    merged = weights.new_zeros(*weights.shape[1:], outputs.shape[-1])
    for rows, weight in zip(plan.results, weights, strict=True):
        merged.addcmul_(outputs.index_select(0, rows), weight[..., None])
    return merged


# Not every architecture hands the model's arguments on to its attention.
_current: ContextVar[_Pass] = ContextVar("packed pass")


def _attention(
    layer: Any, query: Tensor, key: Tensor, value: Tensor, mask: None, scaling: float, **_: Any
) -> tuple[Tensor, None]:
    query, key, value = (part[0].transpose(0, 1) for part in (query, key, value))
    return _current.get().attend(layer, query, key, value, scaling)[None], None


AttentionInterface.register(NAME, _attention)


@contextmanager
def packed(model: Any, spans: Sequence[Span], kv_cache: KVCache) -> Iterator[None]:
    """Within the block, the model treats its one input row as the tokens of these spans."""
    usual, model.config._attn_implementation = model.config._attn_implementation, NAME
    outer = _current.set(_Pass(spans, kv_cache))
    try:
        yield
    finally:
        _current.reset(outer)
        model.config._attn_implementation = usual
