"""A task file's rows as examples."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from harness import Example, UserError, unknown
from harness.data import column_name, normalized
from harness.util import some_of
from harness_tasks.kinds.labels import labels_named
from harness_tasks.kinds.shots import RowExample
from harness_tasks.readers.tables import Nested, Row, Value, read_table
from harness_tasks.taskfile.spec import Spec

log = logging.getLogger("harness")


class Split(NamedTuple):
    examples: list[RowExample]
    blank: list[str]
    """The ids of the rows that were left out, since the prompt would show nothing of them."""
    partly_blank: list[str]
    """Of the examples in which it shows some column that is blank, such as a title."""

    def counts(self) -> dict[str, int]:
        found = {"blank_rows": self.blank, "partly_blank_rows": self.partly_blank}
        return {name: len(ids) for name, ids in found.items() if ids}


def read_examples(spec: Spec, split: str, shown: Collection[str]) -> Split:
    """The input is every column but the target, so that a new prompt is not a new benchmark."""
    targets = [column_name(name) for name in spec.target]
    group = spec.group and column_name(spec.group)
    path, found = Path(spec.data[split]), Split([], [], [])
    rows = _by_id(read_table(path, [*shown, *targets, *filter(None, [group])]))
    for id, row in list(rows.items()):
        is_blank = [not normalized(_joined(row.values[name])) for name in shown]
        if is_blank and all(is_blank):
            found.blank.append(id)
            del rows[id]
        elif any(is_blank):
            found.partly_blank.append(id)
    if not rows:
        raise UserError(f"{path}: every row is blank in {some_of(list(shown))}.")
    labels = _labels(spec, split, list(rows.values()))
    for at, (id, row) in enumerate(rows.items()):
        inputs = {name: _joined(value) for name, value in row.values.items() if name not in targets}
        gold = labels[at] if labels else _references(row, targets)
        found.examples.append(Example(id, inputs, gold, _required(row, group) if group else id))
    _report_blanks(path, found)
    return found


def _by_id(rows: Sequence[Row]) -> dict[str, Row]:
    found: dict[str, Row] = {}
    for number, row in enumerate(rows, start=1):
        id = _required(row, "id") if "id" in row.values else str(number)
        if found.setdefault(id, row) is not row:
            raise UserError(f"{row.place}: the id {id!r} comes a second time.")
    return found


def _report_blanks(path: Path, found: Split) -> None:
    if found.blank:
        log.warning(
            "%s: left out the rows with no text. Their ids: %s.", path, some_of(found.blank)
        )
    if found.partly_blank:
        ids = some_of(found.partly_blank)
        log.warning("%s: the prompt shows a blank column for the ids %s.", path, ids)


def _labels(spec: Spec, split: str, rows: Sequence[Row]) -> list[str]:
    if not (labels := spec.prompting.labels):
        return []
    cells = [_required(row, column_name(spec.target[0])) for row in rows]
    try:
        named = labels_named(cells, labels, spec.language)
    except UserError as error:
        raise UserError(f"{spec.data[split]}: {error}") from None
    for row, cell in zip(rows, cells, strict=True):
        if cell not in named:
            raise UserError(f"{row.place}: {unknown('label', cell, labels)}")
    return [named[cell] for cell in cells]


def _references(row: Row, targets: list[str]) -> list[str]:
    cells = [row.values[name] for name in targets]
    if any(isinstance(cell, Nested) for cell in cells):
        raise UserError(
            f"{row.place}: the target must be a text or a list of texts, not an object."
        )
    texts = (text.strip() for cell in cells for text in ([cell] if isinstance(cell, str) else cell))
    return list(filter(None, texts)) or [_required(row, targets[0])]


def _required(row: Row, column: str) -> str:
    if not (text := _joined(row.values[column]).strip()):
        raise UserError(f"{row.place}: the column {column!r} is empty.")
    return text


def _joined(value: Value) -> str:
    return value if isinstance(value, str) else "\n".join(value)
