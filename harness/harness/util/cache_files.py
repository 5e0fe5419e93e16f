"""Small values that can be computed again, kept in the cache folder under a checksum."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.util.errors import DiskError
from harness.util.files import write_note
from harness.util.hashing import Json, digest
from harness.util.paths import cache_folder


def write_cached(path: Path, value: Json) -> None:
    """Keep a value that can be computed again, under a checksum that `read_cached` tests."""
    text = json.dumps(value)
    try:
        write_note(path, f"{digest(path.name, text)}\n{text}")
    except OSError as error:
        raise unwritable_cache(error.strerror) from error


def read_cached(path: Path) -> Json:
    """None if the file is missing, or is not just as `write_cached` left it."""
    try:
        checksum, _, text = path.read_bytes().decode().partition("\n")
    except (OSError, UnicodeDecodeError):
        return None
    return json.loads(text) if checksum == digest(path.name, text) else None


@contextmanager
def naming_the_cache() -> Iterator[None]:
    """Says what to do when the system refuses any file of the cache folder."""
    try:
        yield
    except OSError as error:
        if isinstance(error.filename, str) and Path(error.filename).is_relative_to(cache_folder()):
            raise unwritable_cache(error.strerror) from error
        raise


def unwritable_cache(cause: str | None) -> DiskError:
    return DiskError(
        f"The cache {cache_folder()} cannot be written: {cause}. "
        "Set HARNESS_CACHE to a folder that you can write to."
    )
