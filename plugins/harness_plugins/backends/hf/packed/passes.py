"""One packed pass through a model."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import torch
from torch import Tensor

from harness_plugins.backends.hf.logits import best_and_log_probabilities
from harness_plugins.backends.hf.packed.attention import KVCache, packed
from harness_plugins.backends.hf.packed.jobs import TokenResult
from harness_plugins.backends.hf.packed.schedule import Span


@torch.inference_mode()
def run_pass(model: Any, kv_cache: KVCache, spans: Sequence[Span]) -> list[list[TokenResult]]:
    """Run one forward pass over the spans, and return the results for each span's targets."""
    tokens: list[int] = []
    positions: list[int] = []
    target_rows: list[int] = []
    for span in spans:
        target_rows += (len(tokens) + t.position - span.start for t in span.chunk.targets)
        tokens += span.chunk.tokens
        positions += range(span.start, len(span.slots))
    # Several labels can ask about one token.
    needed, rows = torch.tensor(target_rows, dtype=torch.long).unique(return_inverse=True)

    def only_needed(_: Any, inputs: tuple[Tensor]) -> Tensor:
        return inputs[0][:, needed.to(inputs[0].device)]

    # Not `logits_to_keep`, which would be on the first GPU when the last layer is on another.
    with (
        packed(model, spans, kv_cache),
        model.get_output_embeddings().register_forward_pre_hook(only_needed),
    ):
        [logits] = model(
            input_ids=torch.tensor([tokens], device=model.device),
            position_ids=torch.tensor([positions], device=model.device),
            use_cache=False,
        ).logits
    wanted = [target.token for span in spans for target in span.chunk.targets]
    found = best_and_log_probabilities(
        logits, rows.to(logits.device), torch.tensor(wanted, dtype=torch.long, device=logits.device)
    )
    results = map(TokenResult, *found)
    return [list(islice(results, len(span.chunk.targets))) for span in spans]
