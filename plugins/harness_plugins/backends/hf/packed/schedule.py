"""Continuous batching: which tokens go into each forward pass, and which KV slots they use."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from harness_plugins.backends.hf.packed.jobs import Chunk, J, TokenResult

Indices: TypeAlias = NDArray[np.int64]


class Limits(NamedTuple):
    slots: int
    """How many tokens' keys and values there is memory for. No job may need more."""
    rows: int
    step_tokens: int
    free_tokens: int
    """A pass this small waits for the weights to be read, and a shorter one is no quicker."""


class Span(NamedTuple):
    """One job's part of a pass."""

    chunk: Chunk
    slots: Indices
    """The slots of all the job's tokens so far. Those of the chunk come last."""
    users: Indices
    """How many jobs hold each of these slots."""

    @property
    def start(self) -> int:
        return len(self.slots) - len(self.chunk.tokens)


Model: TypeAlias = Callable[[Sequence[Span]], Sequence[Sequence[TokenResult]]]


class Scheduler(Generic[J]):
    """Jobs start in their order as soon as there is room, and leave when they are finished."""

    def __init__(self, jobs: Sequence[J], limits: Limits) -> None:
        self._limits = limits
        self._waiting = deque(jobs)
        self._running: dict[J, Indices] = {}
        self._users = np.zeros(limits.slots, dtype=np.int64)
        self._next_prefix: Indices = np.zeros(0, dtype=np.int64)
        """The slots of the next job's prefix. It holds them already, since their job may end."""

    def run(self, model: Model) -> Iterator[list[J]]:
        """Yields the jobs that each pass has finished."""
        while self._waiting or self._running:
            started = time.perf_counter()
            chunks = self._next_chunks()
            spans = [self._span(job, chunk) for job, chunk in chunks.items()]
            results = model(spans) if spans else []
            tokens = sum(len(chunk.tokens) for chunk in chunks.values())
            per_token = (time.perf_counter() - started) / max(tokens, 1)
            for (job, chunk), its_results in zip(chunks.items(), results, strict=True):
                job.seconds += per_token * len(chunk.tokens)
                job.accept(chunk, its_results)
            if finished := [job for job in self._running if job.finished]:
                for job in finished:
                    self._users[self._running.pop(job)] -= 1
                yield finished

    def _next_chunks(self) -> dict[J, Chunk]:
        """Fill a pass: first the jobs that decode, and then prompts to prefill.

        Only the newest job can be midway through its prompt, so any prefix that it reuses is ready.
        """
        limits, chunks = self._limits, {}
        left = limits.step_tokens
        decoding = [job for job in self._running if job.computed >= len(job.tokens)]
        prefilling = deque(job for job in self._running if job.computed < len(job.tokens))
        free = 0 if prefilling else limits.free_tokens // max(len(decoding), 1)
        for job in decoding:
            chunks[job] = job.next_chunk(limits.step_tokens // len(self._running), free)
            left -= len(chunks[job].tokens)
        while job_to_prefill := (prefilling.pop() if prefilling else self._start_next(left)):
            if not job_to_prefill.finished:
                chunks[job_to_prefill] = job_to_prefill.next_chunk(left, 0)
                left -= len(chunks[job_to_prefill].tokens)
        return chunks

    def _start_next(self, tokens_left: int) -> J | None:
        if not self._waiting:
            return None
        job, limits = self._waiting[0], self._limits
        own = job.size - job.prefix_length
        has_turn = tokens_left > 0 and len(self._running) < min(limits.rows, limits.step_tokens)
        if not has_turn:
            return None
        # The lowest first: slots that lie in a row are read in place, and the rest stay untouched.
        if len(unused := np.flatnonzero(self._users == 0)[:own]) < own:
            return None
        self._users[unused] = 1
        self._running[job] = slots = np.concatenate([self._next_prefix, unused])
        job.computed = job.prefix_length
        self._waiting.popleft()
        self._next_prefix = slots[: self._waiting[0].prefix_length if self._waiting else 0]
        self._users[self._next_prefix] += 1
        return job

    def _span(self, job: J, chunk: Chunk) -> Span:
        slots = self._running[job][: job.computed + len(chunk.tokens)]
        return Span(chunk, slots, self._users[slots])
