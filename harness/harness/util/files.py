"""Writing files so that none is overwritten by mistake or seen half written."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from harness.util.errors import UserError


def write_new(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        raise UserError(f"{path} already exists. Export to another file.") from None


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """The file appears whole or not at all, however many are writing it."""
    draft = path.with_name(f".draft-{uuid4().hex}")
    try:
        with draft.open("xb") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_note(path: Path, text: str) -> None:
    """For a small file that another process may be reading or writing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(text.encode())
