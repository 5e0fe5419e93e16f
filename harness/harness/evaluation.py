"""The verbs that make runs: `run` and `score`."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from os import PathLike

from harness.benchmark import Attempt, Benchmark, open_task
from harness.errors import UserError, some_of
from harness.folders import user_path
from harness.models import find_model, settings_without_prompting
from harness.options import Settings, check_names
from harness.predictions import read_outputs
from harness.record import Run
from harness.store import Store
from harness.task import Prediction


def run(
    task: str,
    model: str,
    *,
    split: str | None = None,
    limit: int | None = None,
    settings: Settings | None = None,
) -> Run:
    """Run a model on a task, and store the result. `settings` are what `--set` takes."""
    [finished] = run_all([task], [model], split=split, limit=limit, settings=settings)
    return finished


def run_all(
    tasks: Sequence[str],
    models: Sequence[str],
    *,
    split: str | None = None,
    limit: int | None = None,
    settings: Settings | None = None,
) -> Iterator[Run]:
    """Run every model on every task. All are opened before the first one starts."""
    settings = settings or {}
    if limit is not None and limit < 1:
        raise UserError(f"The limit must be at least 1, not {limit}.")
    opened = {name: open_task(name, split, settings) for name in tasks}
    chosen = [find_model(name) for name in dict.fromkeys(models)]
    check_names(settings, [t.Options for t in opened.values()], [m.Options for m in chosen])
    for model in chosen:
        model.open(list(opened.values()), settings)
    benchmarks = [Benchmark(name, task) for name, task in opened.items()]
    store = Store()
    store.check_writable()
    for model in chosen:
        with closing(model):
            for benchmark in benchmarks:
                examples = benchmark.examples[:limit]
                attempt = model.attempt(benchmark.task, [example.input for example in examples])
                yield store.add(*benchmark.judge(examples, attempt, if_incomplete="limited"))


def score(
    task: str,
    predictions: str | PathLike[str],
    name: str,
    *,
    split: str | None = None,
    partial: bool = False,
    settings: Settings | None = None,
) -> Run:
    """Score outputs that were made elsewhere, and store them as a run of the model `name`."""
    settings = settings or {}
    if not name.strip():
        raise UserError("The name must not be empty.")
    opened = open_task(task, split, settings)
    check_names(settings, [opened.Options], [])
    benchmark = Benchmark(task, opened)
    outputs = read_outputs(user_path(predictions), opened, benchmark.examples)
    covered = [example for example in benchmark.examples if example.id in outputs]
    missing = [example.id for example in benchmark.examples if example.id not in outputs]
    if not covered:
        raise UserError(f"{predictions} has no predictions for the {opened.split} split of {task}.")
    if missing and not partial:
        raise UserError(
            f"{predictions} lacks {len(missing)} of {len(benchmark.examples)} predictions: "
            f"{some_of(missing)}. --partial scores the rest, as an unranked run."
        )
    given = [outputs[example.id] for example in covered]
    attempt = Attempt(
        model=name,
        predictions=[Prediction(o, {"empty": isinstance(o, str) and not o.strip()}) for o in given],
        settings=settings_without_prompting(opened),
    )
    store = Store()
    store.check_writable()
    return store.add(*benchmark.judge(covered, attempt, if_incomplete="partial"))
