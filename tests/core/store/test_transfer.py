import csv
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import harness
from harness import UserError
from harness_leaderboard.queries.board import read_board
from support import cli, json_lines
from support.apart import run_apart
from support.board import scored, write_task
from support.stored import rewritten
from support.studies import SUMS, contents, with_toys, write_study, write_sums


@pytest.fixture
def runs(toys, monkeypatch):
    monkeypatch.setenv("HARNESS_RESULTS", "theirs")
    return list(harness.run_all(["shout"], ["upper:a", "always:TÜR1"]))


def states(folder):
    return {
        path: (path.stat().st_mtime_ns, path.read_bytes()) for path in Path(folder).rglob("*.*")
    }


@pytest.mark.slow
def test_runs_move_whole_and_importing_twice_changes_nothing(runs, monkeypatch):
    assert cli("export", "runs", "parcel").stdout == "Wrote 2 new runs to parcel.\n"
    assert harness.export_runs("parcel") == []
    theirs = contents(monkeypatch, "theirs")
    monkeypatch.setenv("HARNESS_RESULTS", "ours")
    assert {line["run"] for line in json_lines("import", "parcel")} == {run.id for run in runs}
    assert contents(monkeypatch, "ours") == theirs
    before = states("ours/runs"), Path("ours/results.duckdb").read_bytes()
    for source in ("parcel", "theirs"):
        assert len(harness.import_runs(source)) == 2
    assert (states("ours/runs"), Path("ours/results.duckdb").read_bytes()) == before


@pytest.mark.slow
def test_a_run_without_text_compares_and_gives_way_to_the_whole_one(runs, monkeypatch):
    harness.export_runs("bare", text=False)
    whole = harness.export_run(runs[0], "Whole.PARQUET")
    assert set(pq.read_table("bare")["group_id"].to_pylist()) == {f"{n:08}" for n in range(8)}
    assert "tür" not in str(pq.read_table("bare").to_pydict()).lower()
    monkeypatch.setenv("HARNESS_RESULTS", "ours")
    harness.import_runs("bare")
    assert harness.compare(*(run.id for run in runs)).headline.difference == 15 / 16
    with pytest.raises(UserError, match="no text"):
        harness.show(runs[0].id)
    for source in (whole, "bare"):
        harness.import_runs(source)
        assert harness.show(runs[0].id)[0].output == "TÜR0"
    with duckdb.connect("ours/results.duckdb", read_only=True) as database:
        query = "SELECT count(*), count(*) FILTER (input != 'null') FROM examples"
        assert database.sql(query).fetchall() == [(32, 16)]


def test_an_export_without_text_is_not_mixed_with_text(runs):
    harness.export_run(runs[0], harness.export_run(runs[0], "one.parquet").with_suffix(""))
    with pytest.raises(UserError, match="holds text"):
        harness.export_runs("one", text=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: rewritten(path, {"id": "../../outside"}),
        lambda path: rewritten(path, {"examples": 15}),
        lambda path: rewritten(path, {"scoring": {"other": {"version": 1}}}),
        lambda path: path.write_bytes(path.read_bytes()[:-9]),
        lambda path: pq.write_table(pa.table({"text": ["not a run"]}), path),
    ],
)
def test_one_faulty_file_stops_the_whole_import(runs, monkeypatch, spoil):
    spoil(max(harness.export_runs("parcel")))
    monkeypatch.setenv("HARNESS_RESULTS", "ours")
    with pytest.raises(UserError, match="is damaged"):
        harness.import_runs("parcel")
    assert not Path("ours").exists()


@pytest.mark.slow
def test_an_import_is_all_or_nothing_wherever_it_is_killed(runs, monkeypatch):
    harness.export_runs("parcel")
    monkeypatch.setenv("HARNESS_RESULTS", "ours")
    left = []

    def logging_replies(move):
        def moved(*paths):
            # A kill cleans nothing up, so it leaves just what is there at this moment.
            left.append(shutil.copytree("ours", f"killed{len(left)}"))
            move(*paths)

        return moved

    with monkeypatch.context() as patched:
        patched.setattr(os, "replace", logging_replies(os.replace))
        patched.setattr(os, "rename", logging_replies(os.rename))
        harness.import_runs("parcel")
    found = []
    for folder in left:
        monkeypatch.setenv("HARNESS_RESULTS", folder)
        found.append([len(harness.Store().results(run)) for run in harness.Store().contents()[0]])
        harness.import_runs("parcel")
        assert {path.stem for path in Path(folder, "runs").iterdir()} == {run.id for run in runs}
    assert found == [[]] * 3 + [[16, 16]] * 3


def test_two_exports_into_one_folder_at_once_are_both_whole(runs, monkeypatch):
    both_are_writing, write_table = Barrier(2), pq.write_table

    def together(*arguments, **how):
        both_are_writing.wait(timeout=20)
        write_table(*arguments, **how)

    monkeypatch.setattr(pq, "write_table", together)
    with ThreadPoolExecutor() as pool:
        paths = list(pool.map(harness.export_run, runs, ["parcel"] * 2))
    assert set(Path("parcel").iterdir()) == set(paths)
    assert [pq.read_table(path)["output"][0].as_py() for path in paths] == ['"TÜR0"', '"TÜR1"']


@pytest.mark.parametrize(("name", "delimiter"), [("out.csv", ","), ("new/out.TSV", "\t")])
def test_a_run_exports_as_a_table_in_which_text_stays_text(name, delimiter):
    run = scored(write_task(), "m", {1: "a0", 2: '=1+1,\t"é"\n@x'}, partial=True)
    assert harness.export(run, name) == [Path(name)]
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file, delimiter=delimiter)) == [
            ["id", "group", "input.q", "gold", "output", "correct"],
            ["1", "1", "0", "a0", "a0", "true"],
            ["2", "2", "1", "a1", "'=1+1,\t\"é\"\n'@x", "false"],
        ]
    with pytest.raises(UserError, match="already exists"):
        harness.export(run, name)
    with pytest.raises(UserError, match="would be a table"):
        harness.export_run(run, "other.csv", text=False)


def test_a_run_exports_as_json_lines_that_score_reads(runs):
    [path] = harness.export(runs[1], "out.jsonl")
    assert json.loads(path.read_text("utf-8").splitlines()[0])["gold"] == "TÜR0"
    assert harness.score("shout", path, "again").metrics == runs[1].metrics


def test_an_imported_run_can_name_code_and_none_of_it_runs(runs, monkeypatch):
    for name in ("metric", "task"):
        Path(f"{name}.py").write_text("open('ran', 'w')")
    Path("task.yaml").write_text("task: evil\nprocess_docs: !function task.run")
    metric, task = f"evaluate:{Path('metric.py').absolute()}", "lm-eval:task.yaml"
    for path in harness.export_runs("parcel"):
        table = pq.read_table(path)
        tallies = [[(metric, [("x:sum", 1.0), ("x:examples", 1.0)])]] * len(table)
        column = pa.array(tallies, table.schema.field("tallies").type)
        pq.write_table(
            table.set_column(table.column_names.index("tallies"), "tallies", column), path
        )
        scoring = {metric: {"version": 1, "higher_is_better": {"x": True}}}
        catalogue = {"name": "evil", "source": "task:run"}
        named = {"task": task, "invocation": {"verb": "run", "task": task}, "catalogue": catalogue}
        rewritten(path, named | {"scoring": scoring})
    monkeypatch.setenv("HARNESS_RESULTS", "ours")
    a, b = harness.import_runs("parcel")
    assert harness.compare(a, b).metrics["accuracy"].verdict == "undecided"
    assert len(harness.explain(a)) == 16
    harness.confusion(a)
    harness.export(a, "predictions")
    assert len(read_board().runs) == 2
    assert not Path("ran").exists()


@pytest.mark.slow
def test_a_full_or_read_only_disk_is_one_line_and_loses_nothing(tmp_path):
    write_sums(examples=20)
    write_study(SUMS.replace("slow", "knows"))
    script = """
        mkdir results; mount -t tmpfs -o size=20m none results
        harness run --task sums.toml --model knows:1 --limit 5 >/dev/null
        cat /dev/zero >results/filler 2>/dev/null || truncate -s -4K results/filler
        harness run --task sums.toml --model knows:2 2>full || echo $?
        cat /dev/zero >>results/filler 2>/dev/null || harness study study.toml 2>fuller || echo $?
        mount -o remount,ro results
        harness study study.toml 2>read-only || echo $?
        harness show knows:1 --json | wc -l
        ls -A results/runs | wc -l
    """
    done = run_apart(script, **with_toys(tmp_path))
    assert done.stdout.split() == ["2", "2", "2", "5", "1"], done.stderr
    causes = {"full": "No space left", "fuller": "No space left", "read-only": "Read-only file"}
    for name, cause in causes.items():
        [line] = Path(name).read_text().replace("A library's chatter\n", "").splitlines()
        assert line.startswith(f"harness: Cannot write to results/runs: {cause}")
