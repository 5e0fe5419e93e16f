"""`results.duckdb`: a copy of the run files for users' own SQL. We never read results from it."""

import logging
import tempfile
from collections.abc import Callable, Collection, Sequence
from importlib.resources import files
from pathlib import Path

import duckdb
import pyarrow as pa
from filelock import BaseFileLock

from harness.records.run import Result, Run
from harness.store.run_files import to_table
from harness.util.errors import UserError
from harness.util.files import replacing
from harness.util.hashing import to_json

SCRIPTS = ("schema.sql", "format-2.sql")
"""Each turns a database of the format before into the next, and the first an empty one."""
FORMAT = len(SCRIPTS)

log = logging.getLogger("harness")


def catch_up(
    path: Path, lock: BaseFileLock, runs: Sequence[Run], results_of: Callable[[Run], list[Result]]
) -> None:
    """Take in what is new or has changed. If it cannot be written now, a later call will."""
    try:
        with lock:
            if not path.exists():
                _create(path)
            # Reading first, since that disturbs no other reader when there is nothing to add.
            with _connect(path, read_only=True) as connection:
                [(stored_format,)] = connection.execute("SELECT max(format) FROM meta").fetchall()
                if stored_format not in range(1, FORMAT + 1):
                    raise UserError("a newer version of the harness wrote it")
                has_text = dict(connection.execute("SELECT run, has_text FROM runs").fetchall())
                outdated = _outdated(connection, runs)
            if stored_format < FORMAT:
                _migrate(path, stored_format)
            lacking = {r.id for r in runs if r.id not in has_text or r.has_text > has_text[r.id]}
            if changed := [run for run in runs if run.id in lacking or run.id in outdated]:
                _take_in(path, changed, lacking, results_of)
    except (duckdb.Error, OSError, UserError) as error:
        log.warning("%s was not updated: %s. The runs themselves are safe.", path, _cause(error))


def _cause(error: Exception) -> str:
    if isinstance(error, duckdb.ConnectionException) or "Could not set lock" in str(error):
        return "it is open elsewhere, and the next command after it is closed will catch up"
    if isinstance(error, duckdb.Error):
        return f"{str(error).splitlines()[0].rstrip('.!')}. Move it away to have it rebuilt"
    return str(error)


def _connect(path: Path, *, read_only: bool = False) -> duckdb.DuckDBPyConnection:
    return duckdb.connect(
        path.absolute(),
        read_only=read_only,
        config={"autoinstall_known_extensions": False, "storage_compatibility_version": "v1.0.0"},
    )


def _create(path: Path) -> None:
    """Create an empty database in a temporary folder first, so that a kill leaves no half of it."""
    Path(f"{path}.wal").unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as folder, replacing(path) as file:
        _migrate(empty := Path(folder, path.name), 0)
        file.write(empty.read_bytes())


def _migrate(path: Path, stored_format: int) -> None:
    """Upgrade the database in place, since users may have added tables and views of their own."""
    with _connect(path) as connection:
        connection.begin()
        for script in SCRIPTS[stored_format:]:
            connection.execute(files("harness.store").joinpath(script).read_text("utf-8"))
        connection.commit()


def _outdated(connection: duckdb.DuckDBPyConnection, runs: Sequence[Run]) -> set[str]:
    """Runs that have since been repeated, been given new intervals or lost a credential."""
    heads = set(connection.execute("SELECT run, created, settings, benchmark FROM runs").fetchall())
    scores = set(connection.execute("FROM scores").fetchall())
    return {
        run.id
        for run in runs
        if (run.id, run.created.replace(tzinfo=None), to_json(run.settings), run.benchmark)
        not in heads
        or not scores.issuperset(_scores(run))
    }


def _take_in(
    path: Path,
    runs: Sequence[Run],
    lacking: Collection[str],
    results_of: Callable[[Run], list[Result]],
) -> None:
    with _connect(path) as connection:
        connection.begin()
        sound = []
        for run in runs:
            try:
                if run.id in lacking:
                    _replace_examples(connection, run, to_table(results_of(run)))
                sound.append(run)
            except UserError as error:
                log.warning("%s It is skipped.", error)
        if sound:
            _replace_runs(connection, sound)
        connection.commit()


def _replace_examples(connection: duckdb.DuckDBPyConnection, run: Run, examples: pa.Table) -> None:
    # A copy without text gives way to the whole run.
    connection.execute("DELETE FROM examples WHERE run = ?", [run.id])
    connection.register("new_examples", examples)
    connection.execute(
        "INSERT INTO examples BY NAME SELECT ? AS run, * FROM new_examples", [run.id]
    )


def _replace_runs(connection: duckdb.DuckDBPyConnection, runs: Sequence[Run]) -> None:
    columns = {name for name, *_ in connection.execute("DESCRIBE runs").fetchall()}
    connection.register("new_runs", pa.Table.from_pylist([_row(run, columns) for run in runs]))
    for table in ("scores", "runs"):
        connection.execute(f"DELETE FROM {table} WHERE run IN (SELECT run FROM new_runs)")
    connection.execute("INSERT INTO runs BY NAME FROM new_runs")
    if scores := [row for run in runs for row in _scores(run)]:
        names = ["run", "metric", "value", "low", "high"]
        connection.register("new_scores", pa.table(list(zip(*scores, strict=True)), names))
        connection.execute("INSERT INTO scores BY NAME FROM new_scores")


def _row(run: Run, columns: set[str]) -> dict[str, object]:
    fields = run.model_dump(mode="json", include=columns)
    row = {
        name: to_json(value) if isinstance(value, dict) else value for name, value in fields.items()
    }
    return row | {"run": run.id, "ranked": run.ranked, "created": run.created.replace(tzinfo=None)}


def _scores(run: Run) -> list[tuple[object, ...]]:
    return [(run.id, name, s.value, s.low, s.high) for name, s in run.metrics.items()]
