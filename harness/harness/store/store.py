"""The results folder: a file for each run, and a database that follows them."""

import logging
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from harness.records.run import Result, Run
from harness.store import arrivals, benchmarks, disk, finding, places, repeats, run_files
from harness.store.intervals import with_todays_intervals
from harness.util.errors import UserError
from harness.util.paths import reference_folder, results_folder

log = logging.getLogger("harness")


class Store:
    """The results folder, which is `results` or the one that `HARNESS_RESULTS` names."""

    def __init__(self) -> None:
        self.folder = results_folder()
        self._runs = self.folder / "runs"
        # Our own processes queue here, so only someone else can be holding the database.
        self._lock = FileLock(self.folder / ".lock")

    def check_writable(self) -> None:
        """Raise `UserError` if no run could be stored, so that long work is not lost."""
        disk.check_writable(self._runs)

    def add(self, run: Run, results: Sequence[Result], *, renew: bool = False) -> Run:
        """Store a run and return it, or return the identical one that is already there.

        With `renew`, that one takes the new fingerprint, so that a study can skip it next time.
        """
        return self.add_all([(run, results)], renew=renew)[0]

    def add_all(
        self, runs: Iterable[tuple[Run, Sequence[Result]]], *, renew: bool = False
    ) -> list[Run]:
        """Store all of the runs or none, even if the process is killed, and return them."""
        with self._lock, arrivals.together(self._runs) as coming:
            earlier = self.contents()[0]
            arrived: list[Run] = []
            for given, results in runs:
                run = benchmarks.joined(given, earlier + arrived)
                arrived.append(run)
                path = run_files.path_of(coming, run.id)
                stored = path if path.exists() else run_files.path_of(self._runs, run.id)
                if change := _what_to_write(run, results, stored, earlier, renew=renew):
                    run_files.write(path, *change)
        by_id = {run.id: run for run in self.runs()}
        return [by_id[run.id] for run in arrived]

    def repeat(self, run: Run) -> Run:
        """Make a stored run the one that its model's name means, as if it had just been made."""
        again = run.model_copy(update={"created": datetime.now(UTC)})
        if not _is_passed_over(run, again, self.contents()[0]):
            return run
        return self.add(again, self.results(run))

    def runs(self) -> list[Run]:
        """Return every readable run, oldest first, and bring the database up to date."""
        runs, problems = self.contents()
        for problem in problems:
            log.warning("%s", problem)
        if runs:
            # Imported late, since DuckDB would add a tenth to the start of every command.
            from harness.store import database

            database.catch_up(self.folder / "results.duckdb", self._lock, runs, self.results)
        return runs

    def contents(self) -> tuple[list[Run], list[str]]:
        """Return the runs, and a line for each file that is skipped. This writes nothing."""
        return _read_folder(self._runs)

    def reference_runs(self) -> list[Run]:
        """Return the runs that ship with the project, except any that the user has made too."""
        return [run for run in _read_folder(reference_folder())[0] if not self.owns(run)]

    def owns(self, run: Run) -> bool:
        """Return whether the run is in this folder, and so is not only a reference run."""
        return arrivals.run_file(self._runs, run.id).exists()

    def replacements(self, runs: Iterable[Run]) -> dict[str, Run]:
        """Map the id of each of `runs` that was made again to the run that counts instead."""
        return repeats.replacements(self._by_precedence(runs), repeats.what_the_name_stood_for)

    def find(self, *references: Run | str) -> list[Run]:
        """Return the run for each id, start of an id, or model's name."""
        if all(isinstance(reference, Run) for reference in references):
            return [reference for reference in references if isinstance(reference, Run)]
        runs = self._by_precedence(self.runs() + self.reference_runs())
        names = [
            reference if isinstance(reference, str) else reference.id for reference in references
        ]
        if not runs and not finding.is_model(names[0]):
            raise UserError(f"There are no runs in {self.folder}. Make one with `harness run`.")
        return finding.find(names, runs, self.owns)

    def results(self, run: Run, groups: Collection[str] | None = None) -> list[Result]:
        """Return a run's examples with their outputs, or only those of some groups."""
        return run_files.read_results(self._path(run), groups)

    def tallies(self, run: Run) -> run_files.Tallies:
        """Return a run's numbers for each example, without reading any text.

        A published run's examples get their ids back if another run has them.
        """
        tallies = run_files.read_tallies(self._path(run))
        if run.has_text or not places.is_numbered(tallies.ids):
            return tallies
        known = places.ids_by_place(run, self.contents()[0] + self.reference_runs(), self.ids)
        return tallies._replace(ids=[known.get(place, place) for place in tallies.ids])

    def ids(self, run: Run) -> list[str]:
        """Return the ids of a run's examples, as its file has them."""
        return run_files.read_ids(self._path(run))

    def outputs(self, run: Run) -> dict[str, str]:
        """Return each example's output as JSON text, by the example's id."""
        return run_files.read_outputs(self._path(run))

    def _path(self, run: Run) -> Path:
        return arrivals.run_file(self._runs if self.owns(run) else reference_folder(), run.id)

    def _by_precedence(self, runs: Iterable[Run]) -> list[Run]:
        """Reference runs, then other copies without text, then the user's from old to new."""
        return sorted(runs, key=lambda r: (r.has_text, r.has_text or self.owns(r), r.created))


def _read_folder(folder: Path) -> tuple[list[Run], list[str]]:
    found, problems = run_files.read_runs(arrivals.all_files(folder))
    return sorted(with_todays_intervals(folder, found), key=lambda run: run.created), problems


def _what_to_write(
    run: Run, results: Sequence[Result], path: Path, earlier: Sequence[Run], *, renew: bool
) -> tuple[Run, Sequence[Result]] | None:
    """Return the run to write to `path`, or None if the file already holds all of it."""
    with suppress(run_files.DamagedError):
        stored, its_results = run_files.read_run(path), run_files.read_results(path)
        if stored.id == run.id and stored.has_text >= run.has_text:
            news: dict[str, object] = {}
            if renew and stored.fingerprint != run.fingerprint:
                news["fingerprint"] = run.fingerprint
            if _is_passed_over(stored, run, earlier):
                news["created"] = run.created
            return (stored.model_copy(update=news), its_results) if news else None
    return run, results


def _is_passed_over(stored: Run, again: Run, runs: Sequence[Run]) -> bool:
    """Whether its model's name came to mean another run before this one was repeated."""
    between = [
        run
        for run in runs
        if run.model == stored.model and stored.created < run.created < again.created
    ]
    return stored not in repeats.last_by_name([stored, *between])
