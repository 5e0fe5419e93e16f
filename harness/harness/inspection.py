"""The verbs that read a stored run: `show`, `explain` and `export`."""

from os import PathLike
from pathlib import Path
from typing import Any

from harness.benchmark import open_task
from harness.errors import UserError
from harness.folders import user_path
from harness.record import Result, Run
from harness.serial import storable
from harness.store import Store
from harness.task import AnyExample, AnyTask, Example, Explanation, load


def show(run: Run | str) -> list[Result]:
    """Every example of a run, with its output, prompts and raw replies."""
    store = Store()
    [found] = store.find(run)
    return store.results(found)


def explain(run: Run | str) -> list[tuple[Result, Explanation]]:
    """Every example of a run, with gold and prediction marked as its task marks them."""
    task, results, examples, outputs = _reopened(run)
    return list(zip(results, task.explain(examples, outputs), strict=True))


def export(run: Run | str, folder: str | PathLike[str]) -> list[Path]:
    """Write a run's outputs in its benchmark's own format. No file is overwritten."""
    task, _, examples, outputs = _reopened(run)
    target = user_path(folder)
    if target.is_file():
        raise UserError(f"{target} is a file. Export to a folder.")
    texts = task.write_predictions(examples, outputs)
    for name in texts:
        if Path(name).name != name:
            raise UserError(f"{name!r} cannot be the name of a file.")
        if (target / name).exists():
            raise UserError(f"{target / name} already exists. Export to another folder.")
    target.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (target / name).write_text(storable(text), encoding="utf-8")
    return [target / name for name in texts]


def _reopened(run: Run | str) -> tuple[AnyTask, list[Result], list[AnyExample], list[Any]]:
    """A run's examples and outputs in its task's types, from the run's file alone."""
    store = Store()
    [found] = store.find(run)
    task = open_task(found.task, found.split, found.settings)
    results = store.results(found)
    examples = [
        Example(r.id, load(task.input_type, r.input), load(task.gold_type, r.gold), r.group)
        for r in results
    ]
    return task, results, examples, [load(task.output_type, r.output) for r in results]
