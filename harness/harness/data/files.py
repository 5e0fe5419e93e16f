"""Reading the text and JSON files that users hand us."""

import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from harness.data.words import composed
from harness.util.errors import UserError
from harness.util.hashing import Json

MAX_BYTES = 500_000_000


def read_text(path: Path) -> str:
    """Read a UTF-8 file, with or without a byte-order mark. Any problem is a `UserError`."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB.")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(
            f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8."
        ) from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    if "\0" in text:
        raise UserError(f"{path} is a binary file, or UTF-16. Save it as UTF-8 text.")
    return text


def read_toml(path: Path) -> dict[str, Json]:
    """Read a TOML file. Any problem is a `UserError` that names the file."""
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path}: not valid TOML: {error}.") from None


def files_by_stem(folder: Path, suffix: str) -> dict[str, Path]:
    """Return a folder's files with this suffix, by their names without it and in sorted order.

    Hidden files are passed over, and the suffix matches in any letter case.
    """
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder.")
    paths: dict[str, Path] = {}
    for path in folder.glob("[!.]*"):
        # macOS and Linux spell "é" differently in a name.
        stem = composed(path.stem).strip()
        if path.suffix.lower() == suffix and paths.setdefault(stem, path) != path:
            raise UserError(f"{path} and {paths[stem].name} are two files for one name.")
    if not paths:
        raise UserError(f"{folder} holds no {suffix} files.")
    return dict(sorted(paths.items()))


def read_json_lines(
    path: Path, *, numbers_as_text: bool = False
) -> Iterator[tuple[int, dict[str, Json]]]:
    """Yield the number and the object of each line. Keys are trimmed and put in lower case.

    With `numbers_as_text`, a number stays the text that was written, so that `1.10` keeps its zero.
    """
    text = read_text(path)
    if re.match(r"\s*(\[|\{\s*\n)", text):
        raise UserError(f"{path} is one JSON document, not JSON Lines with an object on each line.")
    # Not `splitlines`, which also breaks at characters that a JSON string may hold.
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip():
            row = _parse_json(line, path, number, str if numbers_as_text else None)
            if not isinstance(row, dict):
                raise UserError(f"{path}, line {number}: not a JSON object.")
            fields = {key.strip().lower(): value for key, value in row.items()}
            if len(fields) < len(row):
                raise UserError(f"{path}, line {number}: a key comes twice, in different case.")
            yield number, fields


def read_json(path: Path) -> Json:
    """Read a JSON file. A mistake, such as a repeated key, is a `UserError` that says where."""
    return _parse_json(read_text(path), path, 1, None)


def _parse_json(text: str, path: Path, first_line: int, number: type[str] | None) -> Json:
    try:
        return json.loads(
            text,
            object_pairs_hook=_without_repeats,
            parse_int=number,
            parse_float=number,
            parse_constant=number,
        )
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        rest = text[error.pos : error.pos + 20].partition("\n")[0]
        found = f"at {rest!r}" if rest else "but the text ends"
        raise UserError(f"{path}, {place}: not valid JSON ({error.msg}, {found}).") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}, from line {first_line}: {error}.") from None


def _without_repeats(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    """Plain JSON reading would keep the last value of a repeated key, and lose the others."""
    members: dict[str, Json] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"an object has the key {key!r} twice")
        members[key] = value
    return members
