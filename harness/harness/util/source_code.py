"""Telling that the code of a task or metric was edited, though its version was not raised."""

import sys
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

from harness.util.hashing import digest_all


def sources_digest(classes: Iterable[type]) -> str:
    """A digest of the packages that define the classes, since a class calls on other modules."""
    packages = sorted({cls.__module__.partition(".")[0] for cls in classes})
    return digest_all(part for package in packages for part in _parts(package))


def _parts(package: str) -> Iterator[str]:
    module = sys.modules.get(package)
    folders, file = getattr(module, "__path__", ()), getattr(module, "__file__", None)
    files = sorted(path for folder in folders for path in Path(folder).rglob("*.py"))
    if not (files := list(filter(Path.is_file, files or [Path(file or "")]))):
        # Code that was typed into a notebook may have changed at any time.
        yield uuid4().hex
    yield from (sha256(path.read_bytes()).hexdigest() for path in files)
