"""A task file's rows as examples."""

from collections.abc import Collection, Sequence
from pathlib import Path

from harness import Example, UserError, unknown
from harness_tasks.taskfile.spec import Spec
from harness_tasks.taskfile.tables import Nested, Row, Value, read_table
from harness_tasks.templated.labels import labels_named
from harness_tasks.templated.shots import RowExample
from harness_tasks.templated.template import column_name


def read_examples(spec: Spec, split: str, shown: Collection[str]) -> list[RowExample]:
    """The input is every column but the target, so that a new prompt is not a new benchmark."""
    targets = [column_name(name) for name in spec.target]
    group = spec.group and column_name(spec.group)
    examples: dict[str, RowExample] = {}
    rows = read_table(Path(spec.data[split]), [*shown, *targets, *filter(None, [group])])
    labels = _labels(spec, split, rows)
    for number, row in enumerate(rows, start=1):
        id = _required(row, "id") if "id" in row.values else str(number)
        if id in examples:
            raise UserError(f"{row.place}: the id {id!r} comes a second time.")
        inputs = {name: _joined(value) for name, value in row.values.items() if name not in targets}
        gold = labels[number - 1] if labels else _references(row, targets)
        examples[id] = Example(id, inputs, gold, _required(row, group) if group else id)
    return list(examples.values())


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
