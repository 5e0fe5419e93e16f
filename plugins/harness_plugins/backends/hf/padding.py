"""Batching and padding rows of unequal length."""

from collections.abc import Sequence

import torch
from torch.nn.utils.rnn import pad_sequence


def padded(
    rows: Sequence[Sequence[int]], side: str, device: torch.device
) -> tuple[torch.Tensor, torch.Tensor]:
    """The ids as a tensor, and their attention mask. Any id serves as padding under the mask."""
    tensors = [torch.tensor(row, dtype=torch.long) for row in rows]
    ids = pad_sequence(tensors, batch_first=True, padding_value=-1, padding_side=side).to(device)
    return ids.clamp(min=0), (ids >= 0).long()


def batched_by_length(
    indices: Sequence[int], lengths: Sequence[int], limit: int
) -> list[list[int]]:
    """Split indices into batches of at most `limit` padded tokens, the longest rows first."""
    passes: list[list[int]] = []
    for index in sorted(indices, key=lambda index: -lengths[index]):
        if passes and (len(passes[-1]) + 1) * lengths[passes[-1][0]] <= limit:
            passes[-1].append(index)
        else:
            passes.append([index])
    return passes
