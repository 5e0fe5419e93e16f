"""A declared task's rows as examples."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from harness import Example, UserError, unknown
from harness.data import normalized, plain_number
from harness.tasks import TableRow
from harness.util import at, some_of
from harness_tasks.kinds.labels import labels_named
from harness_tasks.kinds.shots import RowExample
from harness_tasks.readers.tables import Nested, Row, Value, read_table
from harness_tasks.taskfile.declaration import Declaration

log = logging.getLogger("harness")


class Split(NamedTuple):
    examples: list[RowExample]
    blank: list[str]
    """The ids of the rows that were left out, since the prompt would show nothing of them."""
    partly_blank: list[str]
    """The ids of the examples whose prompt shows a blank column, such as a missing title."""
    several_labels: list[str] | None
    """The ids of the rows that were left out for that, if the task has a `label_separator`."""

    def counts(self) -> dict[str, int]:
        found = {"blank_rows": self.blank, "partly_blank_rows": self.partly_blank}
        counts = {name: len(ids) for name, ids in found.items() if ids}
        if self.several_labels is not None:
            counts["left_out_for_several_labels"] = len(self.several_labels)
        return counts


def read_examples(declared: Declaration, path: Path, shown: Collection[str]) -> Split:
    """The input is the declared `inputs`, or else the columns that are shown and the group."""
    targets, group, inputs = declared.target, declared.group, declared.input_columns
    needed = list(dict.fromkeys([*shown, *inputs, *targets, *filter(None, [group])]))
    rows = _by_id(read_table(path, needed, declared))
    found = _leave_out(rows, declared, shown)
    if not rows and found.several_labels:
        raise UserError(f"{path}: every row has several labels. Check label_separator.")
    if not rows:
        raise UserError(f"{path}: every row is blank in {some_of(list(shown))}.")
    labels = _labels(declared, path, list(rows.values()))
    used = inputs or [name for name in needed if name not in targets]
    for index, (id, row) in enumerate(rows.items()):
        cells = {name: _joined(value) for name, value in row.values.items() if name not in targets}
        input = {name: cells[name] for name in used}
        metadata = {name: cells[name] for name in cells if name not in input and name != "id"}
        gold = labels[index] if labels else _references(row, targets)
        its_group = _required(row, group) if group else id
        parts = id, input, gold, its_group, metadata
        # Without `inputs`, another run's prompt can show any of the cells.
        found.examples.append(Example(*parts) if inputs else TableRow(*parts, cells))
    _report_blanks(path, found)
    return found


def _leave_out(rows: dict[str, Row], declared: Declaration, shown: Collection[str]) -> Split:
    """Removes the rows that cannot be examples, and returns a split that names them."""
    blank, partly_blank, several_labels = [], [], []
    separator = declared.label_separator
    for id, row in list(rows.items()):
        is_blank = [not normalized(_joined(row.values[name])) for name in shown]
        if is_blank and all(is_blank):
            blank.append(id)
            del rows[id]
        elif separator and _holds_several(row.values[declared.target[0]], separator):
            several_labels.append(id)
            del rows[id]
        elif any(is_blank):
            partly_blank.append(id)
    return Split([], blank, partly_blank, several_labels if separator else None)


def _holds_several(cell: Value, separator: str) -> bool:
    parts = cell.split(separator) if isinstance(cell, str) else cell
    return sum(bool(part.strip()) for part in parts) > 1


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


def _labels(declared: Declaration, path: Path, rows: Sequence[Row]) -> list[str]:
    if not (labels := declared.prompting.labels):
        return []
    by_number = {str(number): name for number, name in enumerate(declared.label_names)}
    cells = [_required(row, declared.target[0]) for row in rows]
    if by_number:
        cells = [by_number.get(plain_number(cell), cell) for cell in cells]
    with at(str(path)):
        named = labels_named(cells, labels, declared.language)
    for row, cell in zip(rows, cells, strict=True):
        if cell not in named:
            raise UserError(f"{row.place}: {unknown('label', cell, labels)}")
    return [named[cell] for cell in cells]


def _references(row: Row, targets: Sequence[str]) -> list[str]:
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
