"""Reading the text and JSON files that users hand us."""

import json
from pathlib import Path

from harness.errors import UserError
from harness.serial import Json

MAX_BYTES = 500_000_000


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(
            f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8."
        ) from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None


def read_json(path: Path) -> Json:
    return parse_json(read_text(path), path)


def parse_json(text: str, path: Path, first_line: int = 1) -> Json:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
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
