"""Writing files so that none is overwritten by mistake or seen half written."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from harness.util.errors import UserError


def write_new(path: Path, content: bytes) -> None:
    """Create a file and its folders. Raises `UserError` if the file already exists."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        raise UserError(f"{path} already exists. Export to another file.") from None


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that takes the place of `path` once the block has succeeded.

    Readers see the old file or the new one whole, however many processes are writing it.
    """
    temporary = path.with_name(f".draft-{uuid4().hex}")
    try:
        with temporary.open("xb") as file:
            yield file
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_atomically(path: Path, text: str) -> None:
    """Create or replace a text file, so that no other process ever sees it half written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(text.encode())
