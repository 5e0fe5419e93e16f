"""Which run a model's name means."""

import shlex
from pathlib import Path

import duckdb
import pytest

import harness
from harness import UserError
from harness_leaderboard.queries.board import read_board
from support.board import scored, write_task
from support.stored import changed

RIGHT = {n + 1: f"a{n}" for n in range(30)}
WRONG = dict.fromkeys(RIGHT, "x")
EARLIER = {"id": "0" * 12, "created": "2020-01-01T00:00:00Z"}


@pytest.fixture
def task(toys):
    return write_task()


def meant_by(*names):
    return [run.id for run in harness.Store().find(*names)]


def on_the_board():
    return [e.run.id for benchmark in read_board().benchmarks.values() for e in benchmark.infos]


@pytest.mark.slow
def test_of_the_right_file_a_wrong_one_and_the_right_one_the_last_counts(task, monkeypatch):
    right, wrong = scored(task, "mine", RIGHT), scored(task, "mine", WRONG)
    assert meant_by("mine") == on_the_board() == [wrong.id]
    harness.export_runs("parcel")
    again = scored(task, "mine", RIGHT)
    assert meant_by("mine") == on_the_board() == [again.id] == [right.id]
    assert scored(task, "mine", RIGHT) == again
    assert harness.compare("mine", wrong.id).headline.difference == 1
    with duckdb.connect("results/results.duckdb", read_only=True) as database:
        assert database.sql("SELECT arg_max(run, created) FROM runs").fetchall() == [(right.id,)]
    monkeypatch.setenv("HARNESS_RESULTS", "other")
    harness.import_runs("parcel")
    assert meant_by("mine") == [wrong.id]
    harness.import_runs("results")
    harness.import_runs("parcel")
    assert meant_by("mine") == [right.id]
    assert harness.Store().repeat(wrong).id == wrong.id
    assert meant_by("mine") == [wrong.id]


def test_a_run_replaces_one_of_an_earlier_version_that_had_fewer_options(task):
    run = harness.run(task, "mono", settings={"model.batch_size": 4})
    settings = {k: v for k, v in run.settings.items() if k != "seed"} | {"model.batch_size": 1}
    old = changed(run, **EARLIER, settings=settings)
    assert meant_by("mono") == on_the_board() == [run.id]
    assert meant_by(old) == [old]
    Path(f"results/runs/{run.id}.parquet").unlink()
    other = harness.run(task, "mono", settings={"seed": 3})
    assert on_the_board() == [old, other.id]


@pytest.mark.parametrize("how", [{"settings": {"shots": 1}}, {"limit": 9}])
def test_other_settings_or_examples_make_no_repeat(task, how):
    ids = [harness.run(task, "mono").id, harness.run(task, "mono", **how).id]
    assert on_the_board() == ids
    with pytest.raises(UserError, match=f"fits several runs.*{ids[0]}.*{ids[1]}"):
        meant_by("mono")


def test_an_own_run_hides_a_newer_reference_run_that_is_like_it(task, monkeypatch):
    own = scored(task, "mine", WRONG)
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("HARNESS_RESULTS", "theirs")
        harness.export_run(scored(task, "mine", RIGHT), "reference", text=False)
    assert meant_by("mine") == on_the_board() == [own.id]


@pytest.mark.slow
def test_a_name_means_the_last_version_of_the_task_that_both_have_run_on(task, caplog):
    rows, models = Path("t.csv").read_text(), ["mono", "multi"]
    before = [run.id for run in harness.run_all([task], models)]
    Path("t.csv").write_text(f"{rows}30,a30\n")
    mono = harness.run(task, "mono")
    assert meant_by("mono") == [mono.id]
    assert not caplog.messages
    assert meant_by(*models) == before
    assert "mono has run on a newer version of t" in caplog.text
    multi = harness.run(task, "multi")
    assert meant_by(*models) == [mono.id, multi.id]
    Path("t.csv").write_text(rows)
    harness.run(task, "mono")
    assert meant_by(*models) == before


@pytest.mark.slow
def test_a_model_that_has_not_run_gets_its_command_and_no_ids(task):
    def refusal(*names):
        with pytest.raises(UserError) as raised:
            harness.compare(*names)
        return str(raised.value)

    assert refusal("mono", "multi").startswith("mono has not run yet.")
    harness.run(task, "mono", limit=9, settings={"prompt": "{q} ", "model.batch_size": 2})
    said, _, command = refusal("multi", "mono").partition(" Run: ")
    assert said == "multi has not run yet."
    assert shlex.split(command) == [
        *["harness", "run", "--task", "t.toml", "--model", "multi", "--limit", "9", "--set"],
        "prompt={q} ",
    ]
    assert refusal("mono", "xyzzy") == "Unknown run 'xyzzy'. Choose from: mono."
    list(harness.run_all(["shout", "choose"], ["upper:a"]))
    harness.run(task, "multi")
    assert "upper:a has not run yet on t. Run: harness run --task t.toml" in refusal(
        "multi", "upper:a"
    )
