"""The functions behind `harness run` and `harness score`."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import groupby
from os import PathLike
from typing import Any

from harness.backends.cache import ReplyLog, logging_replies
from harness.data.example import Prediction
from harness.evaluation.evaluation import Evaluation, StopRule, benchmarks_named, open_evaluations
from harness.models.resolve import find_model
from harness.options import Settings, check_names
from harness.records.predictions import Predictions
from harness.records.run import Invocation, Result, Run
from harness.store.run_ids import id_in
from harness.store.store import Store
from harness.tasks.predictions import read_outputs
from harness.tasks.task import data_settings
from harness.util.errors import UserError, some_of
from harness.util.paths import user_path

log = logging.getLogger("harness")


def run(
    task: str,
    model: str,
    *,
    split: str | None = None,
    limit: int | None = None,
    settings: Settings | None = None,
    fresh: bool = False,
    until: StopRule | None = None,
) -> Run:
    """Run a model on a task, store the run and return it.

    `settings` are what `--set` takes. With `fresh`, the model is asked again even where the cache
    has a reply. If `task` names a group of lm-eval's tasks, this returns the last run.

    With `until`, the examples go through in growing batches. After each batch, `until` is given the
    run so far, and stops it by returning True. A run that stops early is stored, but not ranked.
    """
    *_, finished = run_all(
        [task], [model], split=split, limit=limit, settings=settings, fresh=fresh, until=until
    )
    return finished


def run_all(
    tasks: Sequence[str],
    models: Sequence[str],
    *,
    split: str | None = None,
    limit: int | None = None,
    settings: Settings | Sequence[Settings] | None = None,
    fresh: bool = False,
    until: StopRule | None = None,
) -> Iterator[Run]:
    """Run every model on every task, and yield each run once it is stored.

    If `settings` is a list, there is a run for each of its entries. All names, options and data are
    checked before the first run starts. The other arguments are those of `run`.
    """
    if limit is not None and limit < 1:
        raise UserError(f"The limit must be at least 1, not {limit}.")
    sweep = settings if isinstance(settings, Sequence) else [settings or {}]
    evaluations = [
        evaluation for step in sweep for evaluation in _opened(tasks, models, split, limit, step)
    ]
    store = Store()
    store.check_writable()
    renewed: set[str] | None = set() if fresh else None
    for model, its_evaluations in groupby(evaluations, lambda evaluation: evaluation.model):
        with closing(model):
            for evaluation in its_evaluations:
                yield keep(store, *evaluate(evaluation, ReplyLog(renewed=renewed), until))


def evaluate(
    evaluation: Evaluation, reply_log: ReplyLog, until: StopRule | None = None
) -> tuple[Run, list[Result]]:
    """Make a run that says what it took from the cache."""
    with logging_replies(reply_log):
        made, results = evaluation.run(until)
    return made.model_copy(update={"cache": reply_log.cache_use()}), results


def keep(store: Store, made: Run, results: Sequence[Result], *, renew: bool = False) -> Run:
    """Store a run, and return the stored one with this command's use of the cache."""
    stored = store.add(
        made.model_copy(update={"id": id_in(store, made, results)}), results, renew=renew
    )
    return stored.model_copy(update={"cache": made.cache})


def _opened(
    tasks: Sequence[str],
    models: Sequence[str],
    split: str | None,
    limit: int | None,
    settings: Settings,
) -> list[Evaluation]:
    benchmarks = [
        b for name in dict.fromkeys(tasks) for b in benchmarks_named(name, split, settings)
    ]
    chosen = [find_model(name) for name in dict.fromkeys(models)]
    return open_evaluations(benchmarks, chosen, split, limit, settings)


def score(
    task: str,
    predictions: str | PathLike[str],
    name: str,
    *,
    split: str | None = None,
    partial: bool = False,
    settings: Settings | None = None,
) -> Run:
    """Score predictions that were made elsewhere, and store them as a run of the model `name`.

    `predictions` is a JSON Lines file of `id` and `output`, or a folder in the task's own format.
    With `partial`, missing predictions are allowed, and the run is then not ranked.
    """
    settings = settings or {}
    if not name.strip():
        raise UserError("The name must not be empty.")
    benchmark = benchmarks_named(task, split, settings)[-1]
    opened = benchmark.task
    check_names(settings, benchmark.option_scopes())
    benchmark.prepare()
    outputs, ignored = read_outputs(user_path(predictions), opened, benchmark.examples)
    covered = [example for example in benchmark.examples if example.id in outputs]
    missing = [example.id for example in benchmark.examples if example.id not in outputs]
    if not covered:
        raise UserError(f"{predictions} has no predictions for the {opened.split} split of {task}.")
    if missing and not partial:
        raise UserError(
            f"{predictions} lacks {len(missing)} of {len(benchmark.examples)} predictions: "
            f"{some_of(missing)}. --partial scores the rest, as an unranked run."
        )
    if ignored:
        names = some_of([path.name for path in ignored])
        log.warning("Ignored %d files that are not in the split: %s.", len(ignored), names)
    given = [outputs[example.id] for example in covered]
    predicted = Predictions(
        model=name,
        predictions=list(map(_as_prediction, given)),
        settings=data_settings(opened),
        counts={"ignored_files": len(ignored)} if ignored else {},
    )
    store = Store()
    store.check_writable()
    invocation = Invocation(
        verb="score",
        task=task,
        split=split,
        settings=benchmark.settings_taken(),
        path=str(predictions),
    )
    return keep(store, *benchmark.score(covered, predicted, invocation))


def _as_prediction(given: Any) -> Prediction[Any]:
    read = given if isinstance(given, Prediction) else Prediction(given)
    is_blank = isinstance(read.output, str) and not read.output.strip()
    is_empty = is_blank and not read.counts.get("unparsed")
    return replace(read, counts={"empty": is_empty, **read.counts})
