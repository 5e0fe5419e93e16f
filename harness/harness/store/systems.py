"""Adapted systems: a folder for each, which appears whole or not at all."""

import io
import logging
import os
import re
import shutil
import tarfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from pydantic import ValidationError

from harness.data.files import read_json
from harness.records.catalogue import ModelEntry
from harness.store.disk import check_writable, writing_to
from harness.tasks.contamination import ContaminationIndex
from harness.util.distributed import is_main_process
from harness.util.errors import UserError
from harness.util.hashing import to_json
from harness.util.paths import results_folder

FORMAT = 1
RECORD, SEEN = "system.json", "seen.npy"

log = logging.getLogger("harness")


class Workplace(NamedTuple):
    folder: Path
    scratch: Path


def folder_of(name: str) -> Path:
    return (results_folder() / "systems" / name).absolute()


def read_systems(taken: Collection[str]) -> dict[str, ModelEntry]:
    """The store's systems. Each has its folder's name, so that it can be renamed."""
    found = {}
    for record in sorted(folder_of("").glob(f"[!.]*/{RECORD}")):
        name = record.parent.name
        try:
            if name in taken:
                raise UserError(f"{record.parent} has the name of another model.")
            found[name] = _read(record, name)
        except UserError as error:
            _warn_once(f"{error} It is skipped.")
    return found


def read_contamination_index(name: str) -> ContaminationIndex:
    path = folder_of(name) / SEEN
    try:
        return ContaminationIndex.load(path)
    except (OSError, ValueError, EOFError) as error:
        raise UserError(f"{path} is missing or damaged. Copy the whole folder again.") from error


def check_name(name: str, taken: Collection[str]) -> None:
    if not re.fullmatch(r"[^\W_]([\w.-]{0,58}\w)?", name):
        raise UserError(
            f"{name!r} cannot name a system. Use up to 60 letters and digits, with . - _ between."
        )
    # Some file systems ignore letter case.
    for folder in folder_of("").glob("[!.]*"):
        if folder.name.casefold() == name.casefold():
            raise UserError(
                f"There already is a system named {folder.name}. "
                f"Choose another name, or delete {folder}."
            )
    if name.casefold() in map(str.casefold, taken):
        raise UserError(f"There already is a model named {name}. Choose another name.")


@contextmanager
def claim(name: str, *, wait: bool = False) -> Iterator[None]:
    """Locks a name, so that no two commands make the same system."""
    check_writable(_unfinished(""))
    lock = FileLock(_unfinished(f".{name}.lock"), blocking=wait)
    try:
        if is_main_process():
            lock.acquire()
    except Timeout:
        raise UserError(f"Another command is making {name} right now.") from None
    try:
        with writing_to(folder_of("")):
            yield
    finally:
        lock.release()


def workplace(name: str, job: str) -> Workplace:
    """The folders for one job. A job with other settings neither resumes nor spoils them."""
    work = Workplace(*(_unfinished(name) / job[:12] / part for part in ("system", "checkpoints")))
    if is_main_process():
        shutil.rmtree(work.folder, ignore_errors=True)
        for folder in work:
            folder.mkdir(parents=True, exist_ok=True)
    return work


def copy_files(name: str, target: Path) -> None:
    """Copies the files that a system is run with."""
    shutil.copytree(folder_of(name), target, ignore=shutil.ignore_patterns(RECORD, SEEN))


def publish(work: Workplace, entry: ModelEntry, seen: ContaminationIndex) -> None:
    record = {"format": FORMAT, "entry": entry.model_dump(mode="json")}
    (work.folder / RECORD).write_text(to_json(record), encoding="utf-8")
    seen.save(work.folder / SEEN)
    _move_in(work.folder, entry.name)


def packed(name: str) -> bytes:
    """A system as an archive, for a machine that shares no disk with this one."""
    parcel = io.BytesIO()
    with tarfile.open(fileobj=parcel, mode="w", dereference=True) as archive:
        archive.add(folder_of(name), ".")
    return parcel.getvalue()


def unpack(name: str, parcel: bytes) -> None:
    """Stores a packed system. On a worker, it replaces an outdated copy with that name."""
    with claim(name, wait=True), tarfile.open(fileobj=io.BytesIO(parcel)) as archive:
        work, record = workplace(name, "unpacked"), folder_of(name) / RECORD
        archive.extractall(work.folder, filter="data")
        if not record.exists():
            _move_in(work.folder, name)
        elif record.read_bytes() != (work.folder / RECORD).read_bytes():
            record.parent.rename(work.scratch / name)
            _move_in(work.folder, name)
        forget_unfinished(name)


def forget_unfinished(name: str) -> None:
    shutil.rmtree(_unfinished(name), ignore_errors=True)


def _move_in(folder: Path, name: str) -> None:
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("r+b") as file:
            os.fsync(file.fileno())
    # This fails if a system of that name has appeared meanwhile.
    folder.rename(folder_of(name))
    forget_unfinished(name)


def _unfinished(name: str) -> Path:
    return folder_of(".unfinished") / name


def _read(record: Path, name: str) -> ModelEntry:
    written = read_json(record)
    try:
        if written["format"] > FORMAT:
            raise UserError(f"{record} was written by a newer version of the harness.")
        entry = ModelEntry.model_validate(written["entry"])
        *earlier, last = entry.adaptations
    except (KeyError, TypeError, ValueError, ValidationError) as error:
        raise UserError(f"{record} is damaged.") from error
    renamed = last.model_copy(update={"name": name})
    return entry.model_copy(update={"name": name, "adaptations": (*earlier, renamed)})


@cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)
