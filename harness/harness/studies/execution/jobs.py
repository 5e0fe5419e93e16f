"""The jobs that a worker is given, and their outcomes. A worker stores no run itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import TypeAlias

from harness.backends.cache import ReplyLog, logging_replies, open_cache
from harness.evaluation.api import evaluate
from harness.evaluation.evaluation import Evaluation, benchmarks_named, open_evaluations
from harness.models.model import Model
from harness.models.resolve import find_model
from harness.options import scopes_of, taken
from harness.recipes.api import adapt_once
from harness.recipes.request import AdaptRequest
from harness.records.run import Result, Run
from harness.studies.cells import AdaptStep, Cell
from harness.util.errors import DiskError, UserError

SMALLEST_SHARD = 50


@dataclass(frozen=True)
class Ping:
    """A job that is answered as soon as the worker has started."""


@dataclass(frozen=True)
class Adapt:
    adapt_step: AdaptStep
    stored: Mapping[str, str]
    """The names of the caller's systems, by their fingerprints."""


@dataclass(frozen=True)
class Score:
    cell: Cell
    model: str
    stored: Mapping[str, str] = field(default_factory=dict)
    """The ids of the caller's runs of this model, by their fingerprints."""
    most_shards: int = 1
    shards: Sequence[ReplyLog] = ()
    fresh: bool = False


@dataclass(frozen=True)
class Shard:
    """A part of a run's examples, for which a worker only gathers replies.

    The run is then made from those replies as from the cache, so it cannot depend on the division.
    """

    cell: Cell
    model: str
    number: int
    of: int


@dataclass(frozen=True)
class Ready:
    version: str


@dataclass(frozen=True)
class Made:
    name: str


@dataclass(frozen=True)
class Scored:
    runs: list[str | tuple[Run, list[Result]]]
    """Each run with its examples, or only its id if the store already has it."""


@dataclass(frozen=True)
class Divided:
    shards: int


@dataclass(frozen=True)
class Answered:
    reply_log: ReplyLog


@dataclass(frozen=True)
class Failed:
    cause: str


Job: TypeAlias = Ping | Adapt | Score | Shard
Outcome: TypeAlias = Ready | Made | Scored | Divided | Answered | Failed


class JobRunner:
    """Does a worker's jobs. The last model stays loaded for the next job."""

    def __init__(self) -> None:
        self._model: Model | None = None
        self._renewed: set[str] = set()

    def do(self, job: Job) -> Outcome:
        try:
            match job:
                case Ping():
                    return Ready(version("vernacular-harness"))
                case Adapt():
                    self.clear()
                    return Made(adapt_once(AdaptRequest(**vars(job.adapt_step)), job.stored))
                case Score():
                    return self._score(job)
                case Shard():
                    return self._answer(job)
        except DiskError:
            raise
        except Exception as error:
            self.clear()
            is_worded = isinstance(error, UserError | OSError)
            return Failed(str(error) if is_worded else f"{type(error).__name__}: {error}")

    def clear(self) -> None:
        if self._model:
            self._model.close()
        self._model = None

    def _score(self, job: Score) -> Scored | Divided:
        ids = {one: job.stored.get(one.fingerprint) for one in self._evaluations(job)}
        lacking = [one for one in ids if not ids[one] and one.model.is_prompted]
        examples = sum(len(evaluation.examples) for evaluation in lacking)
        if (shards := min(job.most_shards, examples // SMALLEST_SHARD)) > 1:
            return Divided(shards)
        for shard in job.shards:
            with open_cache(None) as cache:
                cache.put_rows(shard.used)
        asked = {key for shard in job.shards for key in shard.asked}
        renewed = self._renewed if job.fresh else None
        return Scored(
            [
                id or evaluate(one, ReplyLog(asked=set(asked), renewed=renewed))
                for one, id in ids.items()
            ]
        )

    def _answer(self, job: Shard) -> Answered:
        evaluations = self._evaluations(job)
        with logging_replies(ReplyLog()) as reply_log:
            for evaluation in evaluations:
                # Neighbours share the start of their prompts, and so stay together.
                start, end = (len(evaluation.examples) * (job.number + n) // job.of for n in (0, 1))
                evaluation.predict(evaluation.examples[start:end])
        return Answered(reply_log)

    def _evaluations(self, job: Score | Shard) -> list[Evaluation]:
        if self._model is None or self._model.name != job.model:
            self.clear()
            self._model = find_model(job.model)
        cell, model = job.cell, self._model
        # The study's settings were the search's start, and must not override its result.
        found = model.picked(cell.settings) if cell.adapt_step else None
        searched = found.task_settings if found else {}
        settings = {key: value for key, value in cell.settings.items() if key not in searched}
        benchmarks = benchmarks_named(cell.task, cell.split, settings)
        scopes = scopes_of(*benchmarks, model)
        return open_evaluations(
            benchmarks, [model], cell.split, cell.limit, taken(settings, scopes)
        )
