"""Columns that a task file does not use are metadata, and no part of its benchmark."""

import json
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import harness
from harness import UserError
from harness.analysis import Setup, differences
from harness.tasks.contamination import ContaminationIndex, _hashes
from harness.util import digest
from harness_leaderboard.queries.board import read_board
from harness_leaderboard.queries.commands import Commands
from support import cli
from support.board import append, edit
from support.stored import all_bytes, as_format_1
from support.task_files import write_task

pytestmark = pytest.mark.usefixtures("toys")

OTHER = {"settings": {"prompt": "{other}"}}


def write(rows=12, **more):
    """`more` gives further columns, or other cells, as texts with {n} for the row's number."""
    cells = {"id": "r{n}", "q": "{n}", "other": "1{n}", **more, "a": "a{n}"}

    def table(numbers):
        return [[cell.format(n=n) for cell in cells.values()] for n in numbers]

    return write_task(table(range(rows)), table(range(50, 55)), columns=list(cells), prompt="{q}")


def run(model="knows:9", **how):
    return harness.run("task.toml", model, **how)


def in_format_1(run):
    """With every column in its input."""
    results = harness.show(run)
    stored, path = as_format_1(run), f"results/runs/{run.id}.parquet"
    inputs = [json.dumps({"id": r.id} | r.input | r.metadata) for r in results]
    pq.write_table(pq.read_table(path).set_column(2, "input", pa.array(inputs)), path)
    return stored


def rankings():
    return sorted(len(benchmark.infos) for benchmark in read_board().benchmarks.values())


def test_unused_columns_are_stored_as_metadata_and_never_published():
    write(mail="person{n}@clinic.example")
    made = run()
    first = harness.show(made)[0]
    metadata = {"other": "10", "mail": "person0@clinic.example"}
    assert (first.input, first.metadata) == ({"q": "0"}, metadata)
    with duckdb.connect("results/results.duckdb", read_only=True) as database:
        query = "SELECT metadata->>'other' FROM examples WHERE id = 'r3'"
        assert database.sql(query).fetchall() == [("13",)]
    [table] = harness.export(made, "out.jsonl")
    assert next(harness.read_json_lines(table))[1]["metadata"] == metadata
    published = all_bytes(harness.export_run(made, "bare", text=False))
    private = ["person", "mail", *made.all_columns.values()]
    assert [text for text in private if text.encode() in published] == []


@pytest.mark.parametrize("change", [{"note": "x{n}"}, {"other": "2{n}"}])
def test_an_added_or_changed_unused_column_makes_no_other_benchmark(change):
    write()
    before = run(settings={"shots": 1})
    write(**change)
    after = run("knows:3", settings={"shots": 1})
    assert (after.benchmark, rankings()) == (before.benchmark, [2])
    assert harness.compare("knows:9", "knows:3").headline.difference == pytest.approx(0.5)
    assert differences(Setup.of(before), Setup.of(after)) == ()
    assert Commands({}).repeating(before).changes == []
    again = run(settings={"shots": 1})
    assert harness.show("knows:9") == harness.show(again) != harness.show(before)


def test_a_run_from_another_store_joins_the_benchmark(monkeypatch):
    write()
    ours = run()
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("HARNESS_RESULTS", "theirs")
        write(note="x{n}")
        run("knows:3")
    [theirs] = harness.import_runs("theirs")
    assert (theirs.benchmark, rankings()) == (ours.benchmark, [2])


def test_prompts_that_show_different_columns_share_a_ranking():
    write()
    first, second = run(), run(**OTHER)
    write(note="2{n}")
    third = run(settings={"prompt": "{note}"})
    assert (first.benchmark, rankings()) == (second.benchmark, [3])
    assert harness.compare(second, third).a.examples == 12


def test_a_changed_cell_in_a_column_that_either_prompt_shows_is_other_data():
    write()
    plain, other = run(), run(**OTHER)
    edit("test.csv", "r3,3,13", "r3,3,99")
    later = run("knows:3")
    with pytest.raises(UserError, match=r"data \(the column other\)\. --shared .* on the 11 "):
        harness.compare(other, later)
    assert harness.compare(other, later, shared=True).a.examples == 11
    assert (harness.compare(plain, later).a.examples, rankings()) == (12, [1, 2])


def test_a_run_stays_out_of_a_benchmark_that_has_taken_in_other_cells_of_its_column():
    write()
    run()
    write(other="2{n}")
    joined = run("knows:3")
    write()
    assert run(**OTHER).benchmark != joined.benchmark


def test_a_sweep_that_starts_to_show_a_changed_column_has_its_verdict():
    write()
    run()
    write(other="2{n}")
    prompts = ["--set=prompt={q}", "--set=prompt={other}"]
    assert " is worse than " in cli("run", "--task=task.toml", "--model=knows:9", *prompts).stdout
    Path("study.toml").write_text(
        'tasks = "task.toml"\nmodels = "knows:9"\nsweep.prompt = ["{q}", "{other}"]'
    )
    [found] = harness.study("study.toml").findings
    assert len(found.changes) == 1
    assert "task test [" in cli("list", "runs").stdout


def test_a_sweep_whose_runs_cannot_be_compared_says_why():
    write()
    edit("test.csv", "r3,3,13", "r3,,13")
    prompts = ["--set=prompt={q}", "--set=prompt={other}"]
    text = cli("run", "--task=task.toml", "--model=knows:9", *prompts).stdout
    assert "they differ in data (11 and 12 examples)" in text.partition("There is no verdict")[2]


def test_a_published_run_is_not_compared_with_one_that_saw_other_cells(monkeypatch):
    def with_hints(hint):
        write()
        run()
        write(hint=hint)
        return run(settings={"prompt": "{hint}"})

    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("HARNESS_RESULTS", "theirs")
        harness.export_run(with_hints("{n}"), "bare.parquet", text=False)
    ours = with_hints("9{n}")
    [theirs] = harness.import_runs("bare.parquet")
    with pytest.raises(UserError, match="differ in data"):
        harness.compare(theirs, ours)
    assert rankings() == [1, 2]


def test_a_run_joins_published_ones_of_which_only_the_last_has_its_table(monkeypatch):
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("HARNESS_RESULTS", "theirs")
        write()
        run("knows:1")
        write(note="x{n}")
        run("knows:2")
        harness.export_runs("bare", text=False)
    harness.import_runs("bare")
    assert harness.compare(run(), "knows:1").a.examples == 12
    assert rankings() == [3]


def test_naming_a_group_makes_another_benchmark():
    write(ward="w")
    before = run()
    append("task.toml", 'group = "ward"')
    assert run().benchmark != before.benchmark


def test_a_run_of_format_1_compares_with_new_runs_of_its_file():
    write()
    old = in_format_1(run())
    # As the released version computes it for this table.
    assert old.data.startswith("76b801c4f021f1be")
    assert run("knows:3", **OTHER).benchmark == old.benchmark
    assert rankings() == [2]
    write(rows=13, note="x{n}")
    assert harness.compare(old, run("knows:4"), shared=True).a.examples == 12
    # It does not say which columns it used.
    write(other="2{n}")
    with pytest.raises(UserError, match="differ in data"):
        harness.compare(old, run("knows:5"))


def test_a_system_of_format_1_knows_its_examples_by_their_whole_rows():
    write()
    harness.adapt("task.toml", "knows:3", "memorise", "old")
    rows = [{"id": f"r{n}", "q": f"{n}", "other": f"1{n}"} for n in range(2)]
    seen = ContaminationIndex(_hashes(sorted(map(digest, rows))))
    seen.save(Path("results/systems/old/seen.npy"))
    tested = run("old")
    assert (tested.counts["examples_trained_on"], tested.unranked) == (2, ("overlap",))
