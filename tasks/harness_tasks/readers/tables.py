"""Rows of text from CSV, TSV, JSON Lines and Parquet. No value becomes a number."""

import csv
import io
import json
import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import compress, islice
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel, ConfigDict
from rapidfuzz import fuzz

from harness import UserError, read_json_lines, unknown
from harness.data import column_name, composed, read_text
from harness.util import some_of
from harness_tasks.kinds.options import Columns, OneOrMore

MAX_ROWS = 2_000_000
MAX_BYTES = 500_000_000
HEADER_WITHIN_LINES = 50

Value = str | list[str]
Dialect = dict[str, Any]

log = logging.getLogger("harness")


class Nested(str):
    """A cell that holds an object, as JSON. A prompt can show it, but it cannot be a reference."""


class Row(NamedTuple):
    place: str
    """Such as `test.csv, row 7`, counted as a spreadsheet or an editor does."""
    values: dict[str, Value]


class Layout(BaseModel):
    """How to read a table, where its file does not show that. These are keys of a task file."""

    model_config = ConfigDict(frozen=True)

    columns: Columns = ()
    """The names for a CSV or TSV file that has no header."""
    quoting: bool | None = None
    """Whether quotes enclose values. By default they do, unless a TSV file's do not pair up."""
    normalize: Annotated[tuple[Literal["nfc", "trim"], ...], OneOrMore] = ("nfc",)

    def normalized(self, value: Value) -> Value:
        if isinstance(value, list):
            return [str(self.normalized(item)) for item in value]
        if isinstance(value, Nested):
            return value
        text = composed(value) if "nfc" in self.normalize else value
        return text.strip() if "trim" in self.normalize else text


def read_table(path: Path, needed: Collection[str], layout: Layout | None = None) -> list[Row]:
    """Return every row that is not empty. Each has the `needed` columns."""
    layout = layout or Layout()
    match path.suffix.lower():
        case ".csv" | ".tsv" | ".txt":
            rows = _delimited(path, needed, layout)
        case ".jsonl" | ".ndjson" | ".json":
            rows = (
                _row(f"{path}, line {n}", row)
                for n, row in read_json_lines(path, numbers_as_text=True)
            )
        case ".parquet":
            rows = _parquet(path)
        case _:
            raise UserError(
                f"{path} must be CSV, TSV, JSON Lines or Parquet. In Excel, save it as CSV UTF-8."
            )
    filled = (row for row in rows if any(map(_is_filled, row.values.values())))
    table = list(islice(filled, MAX_ROWS + 1))
    _check_size(path, len(table))
    if not table:
        raise UserError(f"{path} has no rows.")
    for row in table:
        _check_columns(row.place, row.values.keys(), needed)
        row.values.update({name: layout.normalized(value) for name, value in row.values.items()})
    return table


def _delimited(path: Path, needed: Collection[str], layout: Layout) -> Iterator[Row]:
    text, columns = read_text(path), layout.columns
    csv.field_size_limit(MAX_BYTES)
    start, dialect = (
        (0, _dialect_for(path, text, columns)) if columns else _find_header(path, text, needed)
    )
    delimiter = dialect["delimiter"]
    quoting = layout.quoting
    if quoting is None:
        quoting = delimiter != "\t" or _is_quoted(path, _records(text, start, dialect))
    if not quoting:
        dialect["quoting"] = csv.QUOTE_NONE
    number = above = 0 if columns else start + 1
    try:
        records = _records(text, start, dialect)
        written = list(columns) or next(records)
        header = _distinct(str(path), written)
        width = max(index for index, name in enumerate(header) if name) + 1
        long_rows: dict[int, list[str]] = {}
        for number, cells in enumerate(records, start=above + 1):
            if any("\n" in cell for cell in cells):
                long_rows[number] = cells
            if cells == written or (number == 1 and list(map(column_name, cells)) == header):
                log.warning("Skipped %s, row %d, which repeats the header.", path, number)
            elif any(map(_is_filled, cells)):
                if len(cells) < width or any(map(_is_filled, cells[width:])):
                    raise UserError(
                        f"{path}, row {number} has {len(cells)} values, and "
                        f"{'columns' if columns else 'the header'} has {width}. "
                        f"A value that holds {delimiter!r} needs quotes."
                    )
                named = zip(header, cells, strict=False)
                yield Row(f"{path}, row {number}", {name: cell for name, cell in named if name})
    except csv.Error as error:
        place = f"{path}, row {number + 1}"
        raise UserError(f"{place}: a quote does not close its value ({error}).") from None
    _check_for_stray_quotes(path, long_rows, [name in needed for name in header[:width]], dialect)


def _check_for_stray_quotes(
    path: Path, long_rows: Mapping[int, list[str]], is_needed: Sequence[bool], dialect: Dialect
) -> None:
    """Refuse a value that two stray quotes have made out of all the rows between them.

    If most values of several lines look sound, the odd one that does not is taken for chance.
    """
    suspects = [n for n, cells in long_rows.items() if _holds_rows(cells, is_needed, dialect)]
    if suspects and 2 * len(suspects) >= len(long_rows):
        cell = next(cell for cell in long_rows[suspects[0]] if "\n" in cell)
        raise UserError(
            f"{path}, row {suspects[0]}: the quote before {cell[:30]!r} opens a value that takes "
            "in whole rows. If the quote is text, double it and put the value in quotes. If the "
            "value does have several lines, save the table as JSON Lines."
        )


def _holds_rows(cells: list[str], is_needed: Sequence[bool], dialect: Dialect) -> bool:
    """Whether each line would be a row of its own, were it not for the quotes."""
    delimiter = dialect["delimiter"]
    text = delimiter.join(cell if "\n" in cell else cell.replace(delimiter, "_") for cell in cells)
    rows = [line.split(delimiter) for line in text.split("\n") if line.strip(f"{delimiter} ")]
    return (
        len(rows) > 1
        and all(
            len(row) == len(cells)
            and all(map(_is_filled, compress(row, is_needed)))
            # A comma in prose has a space after it.
            and (dialect["skipinitialspace"] or not any(cell[:1] == " " for cell in row[1:]))
            for row in rows
        )
    )


def _records(text: str, start: int, dialect: Dialect) -> Iterator[list[str]]:
    return csv.reader(islice(io.StringIO(text), start, None), strict=True, **dialect)


def _is_quoted(path: Path, records: Iterator[list[str]]) -> bool:
    """Plain TSV has no quoting, and Excel's has. Only the former has quotes that do not pair up."""
    try:
        unclear = [cell for row in records for cell in row if "\t" in cell and "\n" in cell]
    except csv.Error:
        return False
    if unclear:
        raise UserError(
            f"{path}: the quote before {unclear[0][:30]!r} may be text, or may open a value of "
            "several lines. Save the table as CSV."
        )
    return True


def _find_header(path: Path, text: str, needed: Collection[str]) -> tuple[int, Dialect]:
    """The first line that names the needed columns, and the dialect in which it does.

    Knowing the names beats sniffing, which the commas of prose and a title above both mislead.
    """
    candidates = []
    for number, line in enumerate(islice(io.StringIO(text), HEADER_WITHIN_LINES)):
        for delimiter in ",;\t|":
            dialect = _dialect(delimiter, line)
            names = [column_name(cell) for cell in next(csv.reader([line], **dialect))]
            if set(needed) <= set(names):
                return number, dialect
            if len(names) > 1:
                candidates.append(names)
    if not candidates:
        raise UserError(
            f"{path} has no header with the columns {some_of(sorted(needed), shown=9)}."
        )

    def likeness(names: list[str]) -> float:
        return sum(max(fuzz.ratio(wanted, name) for name in names) for wanted in needed)

    raise _missing_column(str(path), max(candidates, key=likeness), needed)


def _dialect_for(path: Path, text: str, columns: Sequence[str]) -> Dialect:
    """Without a header, the separator is the one that splits most lines into these columns."""
    lines = list(islice(io.StringIO(text), HEADER_WITHIN_LINES))
    start = "".join(lines)

    def fitting(delimiter: str) -> int:
        rows, width = csv.reader(lines, delimiter=delimiter), len(columns)
        return sum(len(row) >= width and not any(row[width:]) for row in rows)

    if path.suffix.lower() == ".tsv" and "\t" in start:
        return {"delimiter": "\t", "skipinitialspace": False}
    # In a tie the comma comes last, since prose has commas too.
    present = [delimiter for delimiter in "\t;|," if delimiter in start]
    return _dialect(max(present, key=fitting, default=","), start)


def _dialect(delimiter: str, text: str) -> Dialect:
    is_spaced = text.count(delimiter) == text.count(f"{delimiter} ")
    return {"delimiter": delimiter, "skipinitialspace": is_spaced}


def _distinct(place: str, written: Iterable[str]) -> list[str]:
    names = list(map(column_name, written))
    if repeated := [name for name, times in Counter(names).items() if name and times > 1]:
        raise UserError(f"{place} has the column {repeated[0]!r} twice.")
    return names


def _parquet(path: Path) -> Iterator[Row]:
    try:
        with pq.ParquetFile(path) as file:
            about = file.metadata
            _check_size(path, about.num_rows)
            if (
                sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups))
                > MAX_BYTES
            ):
                raise UserError(
                    f"{path} unpacks to more than the limit of {MAX_BYTES // 10**6} MB."
                )
            batches = (
                pa.table(list(map(_column_as_text, b.columns)), b.schema.names)
                for b in file.iter_batches()
            )
            for number, row in enumerate((r for b in batches for r in b.to_pylist()), start=1):
                yield _row(f"{path}, row {number}", row)
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"Cannot read {path} as Parquet: {error}") from None


def _column_as_text(column: pa.Array) -> pa.Array:
    """Arrow writes 7.0 as 7 and a float32 as it was typed. NaN is how pandas says "empty"."""
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    return column if pa.types.is_nested(column.type) else column.cast(pa.string())


def _row(place: str, values: dict[str, object]) -> Row:
    return Row(
        place, dict(zip(_distinct(place, values), map(_as_text, values.values()), strict=True))
    )


def _as_text(value: object) -> Value:
    if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
        return [str(_as_text(item)) for item in value]
    if isinstance(value, dict | list):
        return Nested(composed(json.dumps(value, ensure_ascii=False, default=str)))
    if isinstance(value, bool):
        return json.dumps(value)
    return "" if value is None else str(value)


def _is_filled(value: Value) -> bool:
    return bool("".join(value).strip())


def _check_size(path: Path, rows: int) -> None:
    if rows > MAX_ROWS:
        raise UserError(f"{path} has more than the limit of {MAX_ROWS:,} rows.")


def _check_columns(place: str, present: Collection[str], needed: Collection[str]) -> None:
    if any(name not in present for name in needed):
        raise _missing_column(place, present, needed)


def _missing_column(place: str, present: Collection[str], needed: Collection[str]) -> UserError:
    missing = next(name for name in needed if name not in present)
    others = [name[:40] for name in present if name and name not in needed]
    return UserError(f"{place}: {unknown('column', missing, others or present)}")
