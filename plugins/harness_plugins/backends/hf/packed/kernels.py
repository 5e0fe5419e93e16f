"""Attention that also gives each query's log-sum-exp, with which partial results can be merged.

torch's public function hides that sum, so its kernels are called by name. All take tensors of
(batch, heads, tokens, width) and an additive mask.
"""

import torch
from torch import Tensor


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, scale: float
) -> tuple[Tensor, Tensor]:
    if queries.is_cpu:
        return on_cpu(queries, keys, values, mask, scale)
    if queries.is_cuda and queries.shape[-1] % 8 == 0:
        return on_cuda(queries, keys, values, mask, scale)
    return anywhere(queries, keys, values, mask, scale)


def on_cpu(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, scale: float
) -> tuple[Tensor, Tensor]:
    output, log_sums = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu.default(
        queries, keys, values, attn_mask=mask, scale=scale
    )
    return output, log_sums


def on_cuda(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, scale: float
) -> tuple[Tensor, Tensor]:
    bias = None if mask is None else mask.expand(*queries.shape[:-1], -1)
    output, log_sums, *_ = torch.ops.aten._scaled_dot_product_efficient_attention.default(
        queries, keys, values, bias, compute_log_sumexp=True, scale=scale
    )
    return output, log_sums[..., : queries.shape[-2]]  # They come padded.


def anywhere(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, scale: float
) -> tuple[Tensor, Tensor]:
    scores = (queries.float() * scale) @ keys.float().mT
    if mask is not None:
        scores += mask
    return scores.softmax(dim=-1).to(values.dtype) @ values, scores.logsumexp(dim=-1)
