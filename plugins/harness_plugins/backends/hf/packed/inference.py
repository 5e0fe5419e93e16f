"""Running jobs in packed passes within a memory budget, which shrinks if memory runs out."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from harness_plugins.backends.hf.hardware import Placement, is_out_of_memory, too_long_for_memory
from harness_plugins.backends.hf.packed.attention import KVCache
from harness_plugins.backends.hf.packed.jobs import (
    Chunk,
    GenerationJob,
    J,
    ScoringJob,
    in_generation_order,
    in_scoring_order,
)
from harness_plugins.backends.hf.packed.passes import run_pass
from harness_plugins.backends.hf.packed.schedule import Limits, Scheduler, Span
from harness_plugins.backends.local.generation import Generation
from harness_plugins.backends.local.scoring import Part

# On a CPU, a longer pass is no quicker per token, and its activations leave the caches.
CPU_STEP_TOKENS, GPU_STEP_TOKENS = 512, 4096
CPU_FREE_TOKENS, GPU_FREE_TOKENS = 32, 128


class PackedPath:
    """Generates and scores by continuous batching, with a KV cache that shares prefixes."""

    def __init__(self, model: Any, placement: Placement, rows: int) -> None:
        self._model = model
        self._placement = placement
        self._rows = rows

    def generate(self, generations: Sequence[Generation]) -> Iterator[list[Generation]]:
        """Yield generations as they finish. One that outgrows its planned tokens stays open."""

        def plan() -> list[GenerationJob]:
            return in_generation_order([GenerationJob(generation) for generation in waiting])

        waiting = dict.fromkeys(generations)
        for jobs in self._run(plan):
            for job in jobs:
                job.generation.seconds += job.seconds
                del waiting[job.generation]
            yield [job.generation for job in jobs if job.generation.done]

    def score(self, parts: Sequence[Part]) -> Iterator[list[Part]]:
        def plan() -> list[ScoringJob]:
            return in_scoring_order([ScoringJob(part) for part in waiting])

        waiting = dict.fromkeys(parts)
        for jobs in self._run(plan):
            for job in jobs:
                job.part.scoring.add(job.likelihood(), job.seconds)
                del waiting[job.part]
            yield [job.part for job in jobs]

    def _run(self, plan: Callable[[], Sequence[J]]) -> Iterator[list[J]]:
        """`plan` gives the jobs that are left, and is asked again after memory ran out."""
        most: Limits | None = None
        while jobs := plan():
            most = most or self._limits
            longest = max(job.size for job in jobs)
            needed = min(sum(job.size - job.prefix_length for job in jobs), most.rows * longest)
            limits = most._replace(slots=max(longest, min(needed, most.slots)))
            try:
                yield from Scheduler(jobs, limits).run(
                    partial(run_pass, self._model, KVCache(limits.slots))
                )
            except Exception as error:
                if not is_out_of_memory(error):
                    raise
                if limits.slots == longest and limits.step_tokens == 1:
                    raise too_long_for_memory(longest) from None
                most = limits._replace(
                    slots=limits.slots // 2, step_tokens=max(1, limits.step_tokens // 2)
                )

    @cached_property
    def _limits(self) -> Limits:
        config, placement = self._model.config, self._placement
        budget, on_cpu = placement.batch_bytes, placement.device.type == "cpu"
        # An estimate of one layer's activations, and the logits.
        token_bytes = (32 * config.hidden_size + config.vocab_size) * placement.dtype.itemsize
        step_tokens = min(
            CPU_STEP_TOKENS if on_cpu else GPU_STEP_TOKENS, max(1, budget // 4 // token_bytes)
        )
        slots = (budget - step_tokens * token_bytes) // self._bytes_per_slot()
        return Limits(
            slots, self._rows, step_tokens, CPU_FREE_TOKENS if on_cpu else GPU_FREE_TOKENS
        )

    def _bytes_per_slot(self) -> int:
        """Measure one token's share of the KV cache, since configurations state it variously."""
        kv_cache, slot = KVCache(slots=1), np.zeros(1, dtype=np.int64)
        run_pass(self._model, kv_cache, [Span(Chunk([0]), slot, slot + 1)])
        return kv_cache.bytes
