"""Rows of text from CSV, TSV, JSON Lines and Parquet. No value is taken for a number or a gap."""

import csv
import io
import json
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from harness import UserError, read_json_lines, read_text, some_of, unknown

MAX_ROWS = 2_000_000
MAX_BYTES = 500_000_000
HEADER_WITHIN_LINES = 50

Value = str | list[str]


class Row(NamedTuple):
    place: str
    """Such as `test.csv, row 7`, counted as a spreadsheet or an editor does."""
    values: dict[str, Value]


def column_name(written: str) -> str:
    return " ".join(unicodedata.normalize("NFC", written).lower().split())


def read_table(path: Path, needed: Collection[str]) -> list[Row]:
    """Every row that is not empty. Each has the `needed` columns."""
    match path.suffix.lower():
        case ".csv" | ".tsv" | ".txt":
            rows = _delimited(path, needed)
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
    return table


def _delimited(path: Path, needed: Collection[str]) -> Iterator[Row]:
    text = read_text(path)
    start, dialect = _find_header(path, text, needed)
    csv.field_size_limit(MAX_BYTES)
    # Plain TSV has no quoting, and Excel's has. Only the former has quotes that do not pair up.
    if dialect.delimiter == "\t" and not _is_quoted(text, start, dialect):
        dialect.quoting = csv.QUOTE_NONE
    number = start + 1
    try:
        records = _records(text, start, dialect)
        header = [column_name(cell) for cell in next(records)]
        if repeated := [name for name, times in Counter(header).items() if name and times > 1]:
            raise UserError(f"{path}: the header has the column {repeated[0]!r} twice.")
        width = max(index for index, name in enumerate(header) if name) + 1
        for number, cells in enumerate(records, start=start + 2):
            if not any(map(_is_filled, cells)) or list(map(column_name, cells)) == header:
                continue
            if len(cells) < width or any(map(_is_filled, cells[width:])):
                raise UserError(
                    f"{path}, row {number} has {len(cells)} values, and the header has {width}. "
                    f"A value that holds {dialect.delimiter!r} needs quotes."
                )
            values: dict[str, Value] = {
                n: cell for n, cell in zip(header, cells, strict=False) if n
            }
            yield Row(f"{path}, row {number}", values)
    except csv.Error as error:
        raise UserError(
            f"{path}, row {number + 1}: a quote does not close its value ({error})."
        ) from None


def _records(text: str, start: int, dialect: type[csv.Dialect]) -> Iterator[list[str]]:
    return csv.reader(islice(io.StringIO(text), start, None), dialect, strict=True)


def _is_quoted(text: str, start: int, dialect: type[csv.Dialect]) -> bool:
    try:
        return not any(
            "\t" in cell and "\n" in cell for row in _records(text, start, dialect) for cell in row
        )
    except csv.Error:
        return False


def _find_header(path: Path, text: str, needed: Collection[str]) -> tuple[int, type[csv.Dialect]]:
    """The first line that names the needed columns, so that a title above it does no harm.

    The dialect is sniffed from that line alone: the commas of prose below it would mislead.
    """
    candidates = []
    for number, line in enumerate(islice(io.StringIO(text), HEADER_WITHIN_LINES)):
        try:
            dialect = csv.Sniffer().sniff(line[:10_000], delimiters=",;\t|")
            dialect.quotechar, dialect.doublequote = '"', True
            names = [column_name(cell) for cell in next(csv.reader([line], dialect))]
        except csv.Error:
            continue
        if set(needed) <= set(names):
            return number, dialect
        candidates.append(names)
    if not candidates:
        raise UserError(
            f"{path} has no header with the columns {some_of(sorted(needed), shown=9)}."
        )
    likeliest = max(candidates, key=lambda names: len(set(needed) & set(names)))
    raise _missing_column(str(path), likeliest, needed)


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
            rows = (row for batch in file.iter_batches() for row in batch.to_pylist())
            for number, row in enumerate(rows, start=1):
                yield _row(f"{path}, row {number}", row)
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"Cannot read {path} as Parquet: {error}") from None


def _row(place: str, values: dict[str, object]) -> Row:
    return Row(place, {column_name(name): _as_text(value) for name, value in values.items()})


def _as_text(value: object) -> Value:
    if isinstance(value, list):
        return [str(_as_text(item)) for item in value]
    if isinstance(value, bool | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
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
