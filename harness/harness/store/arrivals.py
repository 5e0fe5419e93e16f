"""How several run files enter a store together, whenever the process is killed.

They are written into one folder, and renaming that folder is what stores them. Readers look there
too, until the files have been moved to their places.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.store import run_files
from harness.store.disk import writing_to

COMING, ARRIVED = ".coming", ".arrived"


@contextmanager
def together(folder: Path) -> Iterator[Path]:
    """Yields the folder to write into. The caller holds the store's lock."""
    coming = folder / COMING
    with writing_to(folder):
        _settle(folder)
        shutil.rmtree(coming, ignore_errors=True)
        coming.mkdir(parents=True)
    try:
        with writing_to(folder):
            yield coming
            coming.rename(folder / ARRIVED)
            _settle(folder)
    finally:
        shutil.rmtree(coming, ignore_errors=True)


def all_files(folder: Path) -> list[Path]:
    # In this order, no file is missed while it is being moved.
    arrived, settled = (list(place.glob("[!.]*.parquet")) for place in (folder / ARRIVED, folder))
    by_name = {path.name: path for path in (*settled, *filter(Path.exists, arrived))}
    return [by_name[name] for name in sorted(by_name)]


def run_file(folder: Path, run_id: str) -> Path:
    arrived = run_files.path_of(folder / ARRIVED, run_id)
    return arrived if arrived.exists() else run_files.path_of(folder, run_id)


def _settle(folder: Path) -> None:
    with suppress(FileNotFoundError):
        for path in list((folder / ARRIVED).iterdir()):
            path.replace(folder / path.name)
        (folder / ARRIVED).rmdir()
