"""Small values that can be computed again, kept in the cache folder under a checksum."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.util.errors import DiskError
from harness.util.files import write_atomically
from harness.util.hashing import Json, digest
from harness.util.paths import cache_folder


def write_cached(path: Path, value: Json) -> None:
    """Store a JSON value in the cache, with a checksum that `read_cached` verifies."""
    text = json.dumps(value)
    try:
        write_atomically(path, f"{digest(path.name, text)}\n{text}")
    except OSError as error:
        raise unwritable_cache(error.strerror) from error


def read_cached(path: Path) -> Json:
    """Read what `write_cached` stored. Returns None if the file is missing or damaged."""
    try:
        checksum, _, text = path.read_bytes().decode().partition("\n")
    except (OSError, UnicodeDecodeError):
        return None
    return json.loads(text) if checksum == digest(path.name, text) else None


@contextmanager
def naming_the_cache() -> Iterator[None]:
    """Turn an `OSError` about a file in the cache folder into a `UserError` with advice."""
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
