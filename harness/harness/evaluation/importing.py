"""The function behind `harness import`, for runs from another store or another harness."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from harness import registry
from harness.evaluation.benchmark import Benchmark
from harness.records.predictions import Predictions
from harness.records.run import Invocation, Run
from harness.store.catalogue import known_models
from harness.store.store import Store
from harness.store.transfer import run_files_in, take_in
from harness.tasks.task import AnyTask
from harness.util.errors import UserError, some_of
from harness.util.paths import user_path


@dataclass(frozen=True)
class Imported:
    """One run that an importer has read from another harness's files. The harness scores it."""

    task: AnyTask
    """A task whose examples are those that were run."""
    predicted: Predictions
    """The predictions, in the order of those examples."""


def import_runs(path: str | PathLike[str], name: str | None = None) -> list[Run]:
    """Store the runs in a file or folder, and return them. If one is faulty, none is stored.

    `name` renames the model of another harness's results.
    """
    source = user_path(path)
    if not source.exists():
        raise UserError(f"There is no file or folder {source}.")
    if ours := run_files_in(source):
        if name is not None:
            raise UserError("--name is for another harness's results. Our own runs keep theirs.")
        return take_in(ours)
    found = _read(source)
    models = list(dict.fromkeys(imported.predicted.model for imported in found))
    if name is not None and not name.strip():
        raise UserError("The name must not be empty.")
    if name and len(models) > 1:
        raise UserError(f"--name is for one model, and {path} holds {some_of(models)}.")
    catalogue, judged = known_models(), []
    for imported in found:
        benchmark = Benchmark(imported.task.name, imported.task, {})
        benchmark.prepare()
        model = name or imported.predicted.model
        predicted = replace(imported.predicted, model=model, catalogue=catalogue.get(model))
        judged.append(
            benchmark.score(
                benchmark.examples, predicted, Invocation(verb="import", path=str(path))
            )
        )
    store = Store()
    store.check_writable()
    return store.add_all(judged)


def _read(source: Path) -> Sequence[Imported]:
    importers = registry.entries("importer")
    found = [run for name in importers for run in registry.load("importer", name)(source)]
    if not found:
        kinds = "; ".join(entry.description for entry in importers.values())
        raise UserError(f"{source} holds nothing to import. It can be exported runs, or: {kinds}.")
    return found
