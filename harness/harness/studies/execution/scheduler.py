"""Handing a study's jobs to its workers, and storing what comes back."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from typing import Any

from harness.backends.cache import CacheUse, ReplyLog
from harness.evaluation.api import keep
from harness.options import MODEL_PREFIX
from harness.recipes.api import systems_by_fingerprint
from harness.records.run import Run
from harness.store.store import Store
from harness.studies.cells import AdaptStep, Cell
from harness.studies.execution import jobs
from harness.studies.execution.jobs import Adapt, Job, Outcome, Ping, Score, Shard
from harness.studies.execution.local import Worker
from harness.studies.plan import Plan
from harness.util.errors import UserError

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
        self._waiting: list[Adapt | Score | Shard] = [
            Adapt(adapt_step, {}) for adapt_step in plan.adapt_steps
        ]
        self._waiting += [Score(cell, cell.model) for cell in plan.cells if not cell.adapt_step]
        self._busy: dict[Future[Any], tuple[Worker, Job]] = {}
        self._loaded: dict[Worker, str | None] = {}
        self._replies: dict[Cell, list[ReplyLog]] = {}
        """The replies so far of each run that was divided into shards and has not failed."""
        self._deaths: Counter[object] = Counter()

    def __iter__(self) -> Iterator[Finished | Failure]:
        for worker in self._workers:
            self._start(worker, Ping())
        # A worker that a cluster has no room for is not waited for.
        while self._waiting or any(job != Ping() for _, job in self._busy.values()):
            ended = wait(self._busy, PATIENCE_SECONDS, FIRST_COMPLETED).done
            if not ended and all(job == Ping() for _, job in self._busy.values()):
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
        """Choose a worker's next job: an adaptation, a cell of its own model, or a new model's."""
        own, loaded = self._loaded[worker], set(self._loaded.values())

        def rank(job: Job) -> tuple[bool, ...]:
            weights = _weights_of(job)
            return weights is not None, weights != own, weights in loaded

        job = self._waiting.pop(min(enumerate(self._waiting), key=lambda one: rank(one[1]))[0])
        if isinstance(job, Adapt):
            log.warning("Next: %s.", job.adapt_step)
            return replace(job, stored=systems_by_fingerprint())
        if isinstance(job, Shard) or job.cell in self._replies:
            return job
        if self._fresh:
            return replace(job, fresh=True)
        # Dividing a run costs time, so it is done only where a worker would have nothing else.
        is_near_the_end = len(self._waiting) < len(self._workers) - 1
        stored = {
            run.fingerprint: id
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
        self._start(worker, Ping())
        if isinstance(job, Ping):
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
            case Ping(), jobs.Failed(cause):
                raise UserError(f"A worker cannot start. {cause}")
            case Ping(), jobs.Ready(theirs) if theirs != (ours := version("vernacular-harness")):
                raise UserError(
                    f"A worker has version {theirs} of the harness, and we have {ours}."
                )
            case Adapt(adapt_step), jobs.Made(name):
                self._waiting += [Score(cell, name) for cell in self._cells_of(adapt_step)]
            case Adapt(adapt_step), jobs.Failed(cause):
                yield from (Failure(cell, cause) for cell in self._cells_of(adapt_step))
            case Score(cell, model), jobs.Divided(count):
                self._replies[cell] = []
                self._waiting[:0] = [Shard(cell, model, number, count) for number in range(count)]
            case Shard(cell, model), jobs.Answered(reply_log) if cell in self._replies:
                self._replies[cell].append(reply_log)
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

    def _cells_of(self, adapt_step: AdaptStep) -> list[Cell]:
        return [cell for cell in self._plan.cells if cell.adapt_step == adapt_step]


def _subject(job: Adapt | Score | Shard) -> AdaptStep | Cell:
    return job.adapt_step if isinstance(job, Adapt) else job.cell


def _weights_of(job: Job) -> str | None:
    if isinstance(job, Ping | Adapt):
        return None
    settings = job.cell.settings
    return repr([job.model, [(k, settings[k]) for k in settings if k.startswith(MODEL_PREFIX)]])
