"""Runs that an earlier method gave their intervals are read with today's."""

import shutil
from pathlib import Path

import duckdb
import pytest

import harness
from harness.store import intervals
from harness_leaderboard.queries.board import read_board
from support.stored import changed


@pytest.fixture
def run(toys):
    """It is stored with the interval 0.06 to 0.07, and returned with the right one."""
    run = harness.run("shout", "always:TÜR0")
    changed(
        run, metrics={"accuracy": {"value": 1 / 16, "low": 0.06, "high": 0.07}}, interval_method=1
    )
    with duckdb.connect("results/results.duckdb") as database:
        database.execute("UPDATE scores SET low = 0.06, high = 0.07")
    return run


def test_every_reader_gets_them_and_the_file_stays(run, monkeypatch):
    path, score = Path(f"results/runs/{run.id}.parquet"), run.metrics["accuracy"]
    before = path.read_bytes()
    assert read_board().runs[run.id][1].run == run
    assert harness.list("runs")[0]["metrics"] == {"accuracy": vars(score)}
    assert harness.compare(run.id, run.id).a.metrics == run.metrics
    with duckdb.connect("results/results.duckdb", read_only=True) as database:
        assert database.sql("SELECT low, high FROM scores").fetchall() == [(score.low, score.high)]
        assert database.sql("SELECT count(*) FROM examples").fetchall() == [(16,)]
    assert path.read_bytes() == before
    monkeypatch.setenv("HARNESS_RESULTS", "other")
    monkeypatch.setenv("HARNESS_REFERENCE", "results/runs")
    assert harness.Store().reference_runs() == harness.import_runs(path) == [run]


def test_they_are_computed_once_and_need_no_cache(run, monkeypatch):
    harness.list("runs")
    with monkeypatch.context() as new_process:
        new_process.setattr(intervals, "_renewed", {})
        new_process.delattr(intervals, "estimate")
        assert harness.Store().runs() == [run]
    shutil.rmtree("cache")
    Path("cache").write_text("a file")
    monkeypatch.setattr(intervals, "_renewed", {})
    assert harness.Store().runs() == [run]


@pytest.mark.parametrize(
    "scoring", [{"gone": {"version": 1}}, {"same": {"version": 9}}, {"same": {}}]
)
def test_a_run_whose_metric_cannot_be_had_opens_as_it_was_stored(run, scoring):
    changed(run, scoring=scoring)
    [found] = harness.Store().runs()
    assert (found.metrics["accuracy"].high, found.interval_method) == (0.07, 1)
