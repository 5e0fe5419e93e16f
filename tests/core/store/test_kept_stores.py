"""What an earlier version stored opens whole, and what a later one wrote is left alone."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

import harness
from harness import LogProbability, UserError
from harness.analysis import Setup, differences
from harness.store import read_ratings
from harness_leaderboard.queries.board import read_board
from harness_leaderboard.queries.helped import changes
from harness_tasks.kinds import methods
from support import REPOSITORY, cli
from support.backends import hub_id


@pytest.fixture(autouse=True)
def store():
    with tarfile.open(REPOSITORY / "tests/stores/format-1.tar.xz") as archive:
        archive.extractall(filter="data")


def test_its_runs_database_and_ratings_open_whole(caplog):
    runs = harness.Store().runs()
    assert [(run.task, run.model, len(harness.explain(run))) for run in runs] == [
        ("germeval_full", "lexicon", 31),
        ("emotion", "smollm2-135m", 3),
        ("emotion", "trained", 3),
        ("emotion", "reworded", 3),
        ("dialogue_fr", "smollm2-135m", 2),
    ]
    assert harness.compare("trained", "reworded").a.examples == 3
    assert [match.topic for match in changes(read_board())] == ["lora", "verbalize"]
    assert harness.run("germeval_full", "lexicon", split="sample") == runs[0]
    harness.run("germeval_cues", "lexicon", split="sample")
    with duckdb.connect("results/results.duckdb", read_only=True) as database:
        query = "SELECT count(DISTINCT run), count(*) FROM examples"
        assert database.sql(query).fetchall() == [(6, 73)]
        assert database.sql("FROM meta").fetchall() == [(2,)]
        assert database.sql("SELECT count(declaration) FROM runs").fetchall() == [(1,)]
        assert database.sql("SELECT count(metadata) FROM examples").fetchall() == [(73,)]
    assert [(rating.rater, rating.run) for rating in read_ratings()] == [("test", runs[-1].id)]
    assert caplog.messages == []


@pytest.mark.slow
@pytest.mark.parametrize("name", ["trained", "reworded"])
def test_its_systems_answer_as_they_did(name, monkeypatch):
    hub_id("smollm2-135m")
    # The stored likelihoods are those of the labels without their ends.
    monkeypatch.setattr(
        methods,
        "LogProbability",
        lambda *args, continuation, **_: LogProbability(*args, continuation=continuation),
    )

    def likelihoods(run):
        return {c.reply: c.log_probability for c in harness.show(run)[0].requests}

    then = likelihoods(name)
    now = likelihoods(
        harness.run("emotion", name, split="sample", limit=1, settings={"calibrate": False})
    )
    assert now == pytest.approx(then, abs=1e-3)


def test_a_users_own_view_outlives_the_migration():
    with duckdb.connect("results/results.duckdb") as database:
        database.execute("CREATE VIEW mine AS SELECT model FROM runs")
    harness.Store().runs()
    with duckdb.connect("results/results.duckdb", read_only=True) as database:
        assert database.sql("SELECT count(*), max(format) FROM mine, meta").fetchall() == [(5, 2)]


@pytest.mark.slow
def test_its_runs_are_exported_and_imported_whole(monkeypatch):
    def contents():
        return [(run, harness.show(run)) for run in harness.Store().runs()]

    ours = contents()
    harness.export_runs("parcel")
    for folder in ("parcel", "results"):
        monkeypatch.setenv("HARNESS_RESULTS", f"from-{folder}")
        harness.import_runs(folder)
        assert contents() == ours


@pytest.mark.slow
def test_a_run_that_is_repeated_today_replaces_the_stored_one():
    hub_id("smollm2-135m")
    stored = harness.Store().runs()[-1]
    asked = stored.invocation
    again = harness.run(
        asked.task, stored.model, split=asked.split, limit=asked.limit, settings=asked.settings
    )
    assert again.settings != stored.settings
    assert harness.Store().replacements([stored, again]) == {stored.id: again}
    assert differences(Setup.of(again), Setup.of(stored)) == ()


def test_newer_formats_are_refused_by_name_and_left_untouched():
    run = min(Path("results/runs").iterdir())
    table = pq.read_table(run)
    pq.write_table(table.replace_schema_metadata({"harness.format": "3"}), run)
    record = Path("results/systems/trained/system.json")
    record.write_text(json.dumps({"format": 2}))
    with duckdb.connect("results/results.duckdb") as database:
        database.execute("UPDATE meta SET format = 3")
    with closing(sqlite3.connect("results/ratings.sqlite")) as ratings:
        ratings.execute("PRAGMA user_version = 2")
    newer = [run, record, Path("results/results.duckdb"), Path("results/ratings.sqlite")]
    before = [path.read_bytes() for path in newer]

    said = cli("run", "--task=germeval_cues", "--split=sample", "--model=lexicon").stderr
    said += cli("export", "ratings", "ratings.jsonl").stderr
    for path in newer:
        assert any(str(path) in line and "newer version" in line for line in said.splitlines())
    with pytest.raises(UserError, match=f"{run.name} was written by a newer version"):
        harness.import_runs(run)
    with pytest.raises(UserError, match="already is a system named trained"):
        harness.adapt("emotion", "smollm2-135m", "lora", "trained", split="sample")
    assert [path.read_bytes() for path in newer] == before
