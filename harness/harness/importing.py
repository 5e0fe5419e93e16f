"""The verb `import`: runs from another store, or that another harness made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from harness import registry
from harness.benchmark import Attempt, Benchmark
from harness.errors import UserError, some_of
from harness.exchange import run_files_in, take_in
from harness.folders import user_path
from harness.record import Invocation, Run
from harness.store import Store
from harness.task import AnyTask


@dataclass(frozen=True)
class Imported:
    task: AnyTask
    """Its examples are those that were run."""
    attempt: Attempt


def import_runs(path: str | PathLike[str], name: str | None = None) -> list[Run]:
    """Store the runs in a file or folder, or none if one is faulty. `name` renames their model."""
    source = user_path(path)
    if not source.exists():
        raise UserError(f"There is no file or folder {source}.")
    if ours := run_files_in(source):
        if name is not None:
            raise UserError("--name is for another harness's results. Our own runs keep theirs.")
        return take_in(ours)
    found = _read(source)
    models = list(dict.fromkeys(imported.attempt.model for imported in found))
    if name is not None and not name.strip():
        raise UserError("The name must not be empty.")
    if name and len(models) > 1:
        raise UserError(f"--name is for one model, and {path} holds {some_of(models)}.")
    catalogue, judged = registry.known_models(), []
    for imported in found:
        benchmark = Benchmark(imported.task.name, imported.task, {})
        benchmark.prepare()
        model = name or imported.attempt.model
        attempt = replace(imported.attempt, model=model, catalogue=catalogue.get(model))
        judged.append(
            benchmark.judge(benchmark.examples, attempt, Invocation(verb="import", path=str(path)))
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
