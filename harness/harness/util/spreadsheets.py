"""Rows as a file that a spreadsheet opens, and in which every text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence

from harness.util.hashing import Json, storable, to_json

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
TABLE_SUFFIXES = (*_DELIMITERS, ".jsonl")
# A spreadsheet starts a cell after a semicolon or a tab too, depending on its locale.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[ "]*[=+\-@])""")


def as_table(rows: Sequence[Mapping[str, Json]], suffix: str) -> bytes:
    """Rows as the bytes of a CSV, TSV or JSON Lines file, by its suffix.

    In CSV and TSV, a dict gets a column `NAME.KEY` for each key.
    """
    if suffix not in _DELIMITERS:
        return "".join(f"{to_json(row)}\n" for row in rows).encode()
    flat = list(map(_flat, rows))
    columns = list(dict.fromkeys(column for row in flat for column in row))
    cells = ([_cell(row.get(column)) for column in columns] for row in flat)
    return as_csv([columns, *cells], _DELIMITERS[suffix])


def as_csv(rows: Iterable[Sequence[object]], delimiter: str = ",") -> bytes:
    """Rows as the bytes of a CSV file that Excel opens as UTF-8.

    A text that a spreadsheet would take for a formula gets a `'` in front.
    """
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(map(_no_formula, row) for row in rows)
    # Without the mark, Excel does not take the file for UTF-8.
    return storable(text.getvalue()).encode("utf-8-sig")


def _flat(row: Mapping[str, Json]) -> dict[str, Json]:
    flat: dict[str, Json] = {}
    for name, value in row.items():
        is_table = isinstance(value, dict)
        flat |= {f"{name}.{key}": value[key] for key in value} if is_table else {name: value}
    return flat


def _cell(value: Json) -> object:
    """A list of one text, such as a single reference, is that text."""
    match value:
        case [str(text)]:
            return text
        case list() | dict() | bool():
            return to_json(value)
    return value


def _no_formula(cell: object) -> object:
    return _FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell
