"""Telling a folder that cannot be written from any other failure."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.util.errors import DiskError, UserError

NEARLY_NOTHING = 100_000
FULL = os.strerror(errno.ENOSPC)


def check_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(b" ")
    except OSError as error:
        raise _cannot_write(folder, error.strerror) from error


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Report a full or read-only disk in one line, whichever library's exception shows it."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.EDQUOT, errno.EROFS):
            raise _cannot_write(folder, error.strerror) from error
        if FULL in str(error) or shutil.disk_usage(folder).free < NEARLY_NOTHING:
            raise _cannot_write(folder, FULL) from error
        raise


def _cannot_write(folder: Path, cause: str | None) -> DiskError:
    return DiskError(
        f"Cannot write to {folder}: {cause}. All that was stored is safe. "
        "Put that right, or set HARNESS_RESULTS to another folder."
    )
