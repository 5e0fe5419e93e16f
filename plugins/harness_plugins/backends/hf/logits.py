"""Reading a model's logits."""

import torch
from torch import Tensor

from harness import UserError

ROWS_AT_ONCE = 32


def check_numbers(logits: Tensor) -> None:
    """Refuse NaN and infinity, whose argmax would be scored as the model's answer."""
    if not logits.amax(dim=-1).isfinite().all():
        raise UserError(
            "The model computes NaN or infinity. If it runs in float16, try --set "
            "model.dtype=bfloat16 or float32. Otherwise its weights are damaged."
        )


def best_and_log_probabilities(
    logits: Tensor, rows: Tensor, tokens: Tensor
) -> tuple[list[int], list[float]]:
    """For each of the rows: its most likely token, and the log-probability of the given one."""
    top, best = logits.max(dim=-1)
    check_numbers(top[:, None])
    # In pieces, since a copy of all logits can be larger than a small model.
    log_sums = torch.cat([some.float().logsumexp(dim=-1) for some in logits.split(ROWS_AT_ONCE)])
    return best[rows].tolist(), (logits[rows, tokens].float() - log_sums[rows]).tolist()
