"""Handing a study's jobs to its workers, and storing what comes back."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from typing import Any

from harness.adapting import systems_by_premises
from harness.cache import Ledger
from harness.errors import UserError
from harness.evaluation import keep
from harness.options import MODEL_PREFIX
from harness.record import CacheUse, Run
from harness.store import Store
from harness.studies import jobs
from harness.studies.cells import Cell, Making
from harness.studies.jobs import Greet, Job, Make, Outcome, Score, Shard
from harness.studies.plan import Plan
from harness.studies.workers import Worker

TRIES = 3
PATIENCE_SECONDS = 60

log = logging.getLogger("harness")


@dataclass(frozen=True)
class Finished:
    cell: Cell
    run: Run
    is_new: bool


@dataclass(frozen=True)
class Failure:
    cell: Cell
    cause: str


class Schedule:
    def __init__(self, plan: Plan, workers: Sequence[Worker], *, fresh: bool = False) -> None:
        self._fresh = fresh
        self._plan, self._workers, self._store = plan, workers, Store()
        self._runs = {run.id: run for run in self._store.runs() if run.has_text}
        self._is_sound = cache(self._reads)
        self._waiting: list[Make | Score | Shard] = [Make(making, {}) for making in plan.makings]
        self._waiting += [Score(cell, cell.model) for cell in plan.cells if not cell.making]
        self._busy: dict[Future[Any], tuple[Worker, Job]] = {}
        self._loaded: dict[Worker, str | None] = {}
        self._replies: dict[Cell, list[Ledger]] = {}
        """Of each run that was divided and has not failed, from its shards so far."""
        self._deaths: Counter[object] = Counter()

    def __iter__(self) -> Iterator[Finished | Failure]:
        for worker in self._workers:
            self._start(worker, Greet())
        # A worker that a cluster has no room for is not waited for.
        while self._waiting or any(job != Greet() for _, job in self._busy.values()):
            ended = wait(self._busy, PATIENCE_SECONDS, FIRST_COMPLETED).done
            if not ended and all(job == Greet() for _, job in self._busy.values()):
                log.warning("No worker has started. On a cluster, each waits for its whole share.")
            for done in ended:
                worker, job = self._busy.pop(done)
                if outcome := worker.finish(done) or self._after_a_death(worker, job):
                    yield from self._take(job, outcome)
            busy = {worker for worker, _ in self._busy.values()}
            for worker in self._workers:
                if worker not in busy and self._waiting:
                    self._start(worker, self._next_for(worker))

    def _start(self, worker: Worker, job: Job) -> None:
        self._loaded[worker] = _weights_of(job)
        self._busy[worker.start(job)] = worker, job

    def _next_for(self, worker: Worker) -> Job:
        """Systems are made first. Then it keeps to its model, or takes one that nobody has."""
        own, loaded = self._loaded[worker], set(self._loaded.values())

        def rank(job: Job) -> tuple[bool, ...]:
            weights = _weights_of(job)
            return weights is not None, weights != own, weights in loaded

        job = self._waiting.pop(min(enumerate(self._waiting), key=lambda one: rank(one[1]))[0])
        if isinstance(job, Make):
            log.warning("Next: %s.", job.making)
            return replace(job, stored=systems_by_premises())
        if isinstance(job, Shard) or job.cell in self._replies:
            return job
        if self._fresh:
            return replace(job, fresh=True)
        # Dividing a run costs time, so it is done only where a worker would have nothing else.
        is_near_the_end = len(self._waiting) < len(self._workers) - 1
        stored = {
            run.premises: id
            for id, run in self._runs.items()
            if run.model == job.model and self._is_sound(id)
        }
        return replace(job, stored=stored, most_shards=len(self._workers) if is_near_the_end else 1)

    def _reads(self, id: str) -> bool:
        try:
            self._store.tallies(self._runs[id])
        except UserError:
            return False
        return True

    def _after_a_death(self, worker: Worker, job: Job) -> jobs.Failed | None:
        self._start(worker, Greet())
        if isinstance(job, Greet):
            self._deaths[worker] += 1
            return jobs.Failed("It died at once.") if self._deaths[worker] >= TRIES else None
        work = job if isinstance(job, Shard) else _subject(job)
        self._deaths[work] += 1
        if self._deaths[work] >= TRIES:
            return jobs.Failed(f"Its worker died {TRIES} times, perhaps for lack of memory.")
        log.warning("A worker died. This starts again: %s.", _subject(job))
        self._waiting.insert(0, job)
        return None

    def _take(self, job: Job, outcome: Outcome) -> Iterator[Finished | Failure]:
        match job, outcome:
            case Greet(), jobs.Failed(cause):
                raise UserError(f"A worker cannot start. {cause}")
            case Greet(), jobs.Ready(theirs) if theirs != (ours := version("vernacular-harness")):
                raise UserError(
                    f"A worker has version {theirs} of the harness, and we have {ours}."
                )
            case Make(making), jobs.Made(name):
                self._waiting += [Score(cell, name) for cell in self._cells_of(making)]
            case Make(making), jobs.Failed(cause):
                yield from (Failure(cell, cause) for cell in self._cells_of(making))
            case Score(cell, model), jobs.Divided(count):
                self._replies[cell] = []
                self._waiting[:0] = [Shard(cell, model, number, count) for number in range(count)]
            case Shard(cell, model), jobs.Answered(ledger) if cell in self._replies:
                self._replies[cell].append(ledger)
                if len(self._replies[cell]) == job.of:
                    self._waiting.insert(0, Score(cell, model, shards=self._replies[cell]))
            case Shard(cell), jobs.Failed(cause) if cell in self._replies:
                del self._replies[cell]
                self._waiting = [one for one in self._waiting if _subject(one) != cell]
                yield Failure(cell, cause)
            case Score(cell), jobs.Failed(cause):
                self._replies.pop(cell, None)
                yield Failure(cell, cause)
            case Score(cell), jobs.Scored(runs):
                self._replies.pop(cell, None)
                for one in runs:
                    run = (
                        self._store.repeat(self._runs[one])
                        if isinstance(one, str)
                        else keep(self._store, *one, renew=True)
                    )
                    yield Finished(cell, run, is_new=run.id not in self._runs)
                    self._runs[run.id] = run.model_copy(update={"cache": CacheUse()})

    def _cells_of(self, making: Making) -> list[Cell]:
        return [cell for cell in self._plan.cells if cell.making == making]


def _subject(job: Make | Score | Shard) -> Making | Cell:
    return job.making if isinstance(job, Make) else job.cell


def _weights_of(job: Job) -> str | None:
    if isinstance(job, Greet | Make):
        return None
    settings = job.cell.settings
    return repr([job.model, [(k, settings[k]) for k in settings if k.startswith(MODEL_PREFIX)]])
