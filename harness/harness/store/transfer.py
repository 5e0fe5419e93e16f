"""Run files on their way from one store to another."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from harness.records.run import Result, Run
from harness.store import arrivals, disk, run_files
from harness.store.publishing import Publisher
from harness.store.store import Store
from harness.util.errors import UserError
from harness.util.paths import user_path
from harness.util.spreadsheets import TABLE_SUFFIXES

SUFFIX = ".parquet"


def export_run(run: Run | str, to: str | PathLike[str], *, text: bool = True) -> Path:
    """Write a run's file, to a path that ends in `.parquet` or else into a folder."""
    store = Store()
    [found] = store.find(run)
    target = _not_a_table(to)
    path = target if target.suffix.lower() == SUFFIX else run_files.path_of(target, found.id)
    if path.exists():
        raise UserError(f"{path} already exists. Export to another file.")
    publisher = None if text else Publisher(store)
    results = (publisher or store).results(found)
    _write(path, publisher.header(found) if publisher else found, results)
    return path


def export_runs(folder: str | PathLike[str], *, text: bool = True) -> list[Path]:
    """Write every run of the store that `folder` lacks, or has an outdated copy of."""
    target, store = _not_a_table(folder), Store()
    if not (runs := store.runs()):
        raise UserError("There are no runs to export. Make one with `harness run`.")
    paths = {run.id: run_files.path_of(target, run.id) for run in runs}
    theirs = {id: run_files.read_run(path) for id, path in paths.items() if path.exists()}
    if not text and any(copy.has_text for copy in theirs.values()):
        raise UserError(f"{target} holds text. Export to another folder.")
    publisher, written = None if text else Publisher(store), []
    for run in runs:
        ours, path = publisher.header(run) if publisher else run, paths[run.id]
        if run.id not in theirs or _improves_on(ours, theirs[run.id], path):
            _write(path, ours, (publisher or store).results(run))
            written.append(path)
    return written


def run_files_in(source: Path) -> list[Path]:
    """The file itself, or those of a folder or of another store."""
    if (source / "runs").is_dir():
        return arrivals.all_files(source / "runs")
    paths = sorted(source.glob("[!.]*")) if source.is_dir() else [source]
    return [path for path in paths if path.suffix.lower() == SUFFIX]


def take_in(paths: list[Path]) -> list[Run]:
    """All are checked first. Each is written anew, so nothing but a run gets into the store."""
    for _ in _read(paths):
        pass
    store = Store()
    store.check_writable()
    return store.add_all(_read(paths))


def _not_a_table(typed: str | PathLike[str]) -> Path:
    if (path := user_path(typed)).suffix.lower() in TABLE_SUFFIXES:
        raise UserError(
            f"{path} would be a table of one run's texts. "
            f"Export to a folder, or one run to a {SUFFIX} file."
        )
    return path


def _improves_on(ours: Run, theirs: Run, path: Path) -> bool:
    """An earlier version's copy may hold what is private, and has other intervals."""
    is_as_good = (ours.has_text, ours.created) >= (theirs.has_text, theirs.created)
    return is_as_good and run_files.header_of(ours) != run_files.read_header(path)


def _write(path: Path, run: Run, results: list[Result]) -> None:
    disk.check_writable(path.parent)
    with disk.writing_to(path.parent):
        run_files.write(path, run, results)


def _read(paths: list[Path]) -> Iterator[tuple[Run, list[Result]]]:
    for path in paths:
        run, results = run_files.read_run(path), run_files.read_results(path)
        has_tallies = all(result.tallies.keys() == run.scoring.keys() for result in results)
        if not (has_tallies and 0 < run.examples == len({r.id for r in results}) == len(results)):
            raise UserError(f"{path} is damaged: its examples are not those of its run.")
        yield run, results
