"""The functions that read a stored run: `show`, `explain` and `export`."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from harness.data.example import EDITED, AnyExample, Example, Prediction
from harness.records.run import Result, Run
from harness.registry.resolve import open_tasks
from harness.registry.stored import task_name_of
from harness.store.store import Store
from harness.tasks.explanation import Explanation, Piece
from harness.tasks.files import NativeFiles
from harness.tasks.predictions import EXPORTED
from harness.tasks.task import AnyTask, load
from harness.util.errors import UserError
from harness.util.files import write_new
from harness.util.hashing import Json, storable, to_json
from harness.util.paths import user_path
from harness.util.spreadsheets import TABLE_SUFFIXES, as_table


def show(run: Run | str) -> list[Result]:
    """Return every example of a run, with its output, prompts and raw replies."""
    return _stored(run)[1]


def explain(
    run: Run | str, groups: Collection[str] | None = None
) -> list[tuple[Result, Explanation]]:
    """Return a run's examples, or those of some groups, each with its errors marked."""
    found, results = _stored(run, groups)
    if task_name_of(found):
        task, examples, predictions = _typed(found, results)
        marked = task.explain(examples, predictions)
    else:
        marked = [
            Explanation.plain(_with_metadata(r), r.gold, r.output, _correct(r)) for r in results
        ]
    return [(r, _with_edits(marks, r)) for r, marks in zip(results, marked, strict=True)]


def export(run: Run | str, folder: str | PathLike[str]) -> list[Path]:
    """Write a run's outputs into a folder, as `score` reads them. No file is overwritten.

    A path that ends in .csv, .tsv or .jsonl gets one file instead, with a row for each example.
    """
    target = user_path(folder)
    if (suffix := target.suffix.lower()) in TABLE_SUFFIXES:
        write_new(target, as_table([_row(*explained) for explained in explain(run)], suffix))
        return [target]
    if suffix in (".xlsx", ".xls", ".ods", ".json"):
        raise UserError(f"A run cannot be written as {suffix}. Export it as .csv or .jsonl.")
    texts = _files_of(*_stored(run))
    if target.is_file():
        raise UserError(f"{target} is a file. Export to a folder.")
    for name in texts:
        if Path(name).name != name:
            raise UserError(f"{name!r} cannot be the name of a file.")
        if (target / name).exists():
            raise UserError(f"{target / name} already exists. Export to another folder.")
    for name, text in texts.items():
        write_new(target / name, storable(text).encode())
    return [target / name for name in texts]


def _row(result: Result, marks: Explanation) -> dict[str, Json]:
    fields = {name: getattr(result, name) for name in ("id", "group", "input", "gold", "output")}
    return fields | {"correct": marks.correct, "counts": result.counts, "metadata": result.metadata}


def _with_edits(marks: Explanation, result: Result) -> Explanation:
    """Puts each edited text below the one that it was made from."""
    lines = list(marks.lines)
    for field, text in result.details.get(EDITED, {}).items():
        after = next((at + 1 for at, (label, _) in enumerate(lines) if label == field), len(lines))
        lines.insert(after, (f"{field}, edited", [Piece(text)]))
    return replace(marks, lines=lines)


def _with_metadata(result: Result) -> Json:
    """The whole row of a table, whose unused columns can help to understand an error."""
    return result.input | result.metadata if isinstance(result.input, dict) else result.input


def _correct(result: Result) -> bool | None:
    """A metric's tally named `correct`, if there is one. It knows better than equality."""
    said = [tallies["correct"] for tallies in result.tallies.values() if "correct" in tallies]
    return all(said) if said else None


def _stored(run: Run | str, groups: Collection[str] | None = None) -> tuple[Run, list[Result]]:
    store = Store()
    [found] = store.find(run)
    if not found.has_text:
        raise UserError(
            f"The run {found.id} of {found.model} holds scores and no text. "
            "Run it yourself to see its examples."
        )
    return found, store.results(found, groups)


def _files_of(run: Run, results: list[Result]) -> Mapping[str, str]:
    if task_name_of(run):
        task, examples, predictions = _typed(run, results)
        if isinstance(task, NativeFiles):
            return task.write_predictions(examples, [p.output for p in predictions])
    lines = (to_json({"id": result.id, "output": result.output}) + "\n" for result in results)
    return {EXPORTED: "".join(lines)}


def _typed(
    run: Run, results: list[Result]
) -> tuple[AnyTask, list[AnyExample], list[Prediction[Any]]]:
    """A run's examples and predictions in its task's types, from the run's file alone."""
    [task] = open_tasks(task_name_of(run) or run.task, run.split, run.settings)
    examples = [
        Example(
            r.id, load(task.input_type, r.input), load(task.gold_type, r.gold), r.group, r.metadata
        )
        for r in results
    ]
    predictions = [
        Prediction(load(task.output_type, r.output), r.counts, r.details) for r in results
    ]
    return task, examples, predictions
