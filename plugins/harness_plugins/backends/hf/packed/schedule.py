"""Which tokens go into each pass of the model, and where their keys and values are kept."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from harness_plugins.backends.hf.packed.jobs import Answer, J, Offer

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

    offer: Offer
    slots: Indices
    """Those of all the job's tokens so far. The offered ones come last."""
    users: Indices
    """How many jobs hold each of these slots."""

    @property
    def start(self) -> int:
        return len(self.slots) - len(self.offer.tokens)


Model: TypeAlias = Callable[[Sequence[Span]], Sequence[Sequence[Answer]]]


class Schedule(Generic[J]):
    """Jobs start in their order as soon as there is room, and leave when they are finished."""

    def __init__(self, jobs: Sequence[J], limits: Limits) -> None:
        self._limits = limits
        self._waiting = deque(jobs)
        self._running: dict[J, Indices] = {}
        self._users = np.zeros(limits.slots, dtype=np.int64)
        self._lent: Indices = np.zeros(0, dtype=np.int64)
        """The slots that the next job borrows. It holds them already, since their job may leave."""

    def run(self, model: Model) -> Iterator[list[J]]:
        """Yields the jobs that each pass has finished."""
        while self._waiting or self._running:
            started = time.perf_counter()
            offers = self._offers()
            spans = [self._span(job, offer) for job, offer in offers.items()]
            answers = model(spans) if spans else []
            tokens = sum(len(offer.tokens) for offer in offers.values())
            per_token = (time.perf_counter() - started) / max(tokens, 1)
            for (job, offer), its_answers in zip(offers.items(), answers, strict=True):
                job.seconds += per_token * len(offer.tokens)
                job.take(offer, its_answers)
            if finished := [job for job in self._running if job.finished]:
                for job in finished:
                    self._users[self._running.pop(job)] -= 1
                yield finished

    def _offers(self) -> dict[J, Offer]:
        """Only the newest job can be midway through its prompt, so what it borrows is ready."""
        limits, offers = self._limits, {}
        left = limits.step_tokens
        writing = [job for job in self._running if job.computed >= len(job.tokens)]
        midway = deque(job for job in self._running if job.computed < len(job.tokens))
        free = 0 if midway else limits.free_tokens // max(len(writing), 1)
        for job in writing:
            offers[job] = job.offer(limits.step_tokens // len(self._running), free)
            left -= len(offers[job].tokens)
        while job_to_read := (midway.pop() if midway else self._start_next(left)):
            if not job_to_read.finished:
                offers[job_to_read] = job_to_read.offer(left, 0)
                left -= len(offers[job_to_read].tokens)
        return offers

    def _start_next(self, tokens_left: int) -> J | None:
        if not self._waiting:
            return None
        job, limits = self._waiting[0], self._limits
        own = job.size - job.borrowed
        has_turn = tokens_left > 0 and len(self._running) < min(limits.rows, limits.step_tokens)
        if not has_turn:
            return None
        # The lowest first: slots that lie in a row are read in place, and the rest stay untouched.
        if len(unused := np.flatnonzero(self._users == 0)[:own]) < own:
            return None
        self._users[unused] = 1
        self._running[job] = slots = np.concatenate([self._lent, unused])
        job.computed = job.borrowed
        self._waiting.popleft()
        self._lent = slots[: self._waiting[0].borrowed if self._waiting else 0]
        self._users[self._lent] += 1
        return job

    def _span(self, job: J, offer: Offer) -> Span:
        slots = self._running[job][: job.computed + len(offer.tokens)]
        return Span(offer, slots, self._users[slots])
