import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

import harness
from harness import UserError
from support import HARNESS, cli

DATABASE = "results/results.duckdb"
SAMPLE = ["--task", "germeval_full", "--split", "sample"]


def query(sql, *values):
    with duckdb.connect(DATABASE, read_only=True) as connection:
        return connection.execute(sql, values).fetchall()


def file_of(run):
    return Path(f"results/runs/{run.id}.parquet")


@contextmanager
def reader_in_another_process():
    code = f"import duckdb; c = duckdb.connect({DATABASE!r}, read_only=True); print(); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", code], **pipes) as reader:
        reader.stdout.readline()
        try:
            yield
        finally:
            reader.communicate(b"\n")


def eight_at_once():
    """Six different runs and two repeats. Returns their ids."""
    command = [*HARNESS, "run", *SAMPLE, "--model", "lexicon", "--json", "--limit"]
    limits = (1, 2, 3, 4, 5, 6, 6, 6)
    processes = [subprocess.Popen([*command, str(n)], stdout=subprocess.PIPE) for n in limits]
    return {json.loads(process.communicate()[0])["run"] for process in processes}


def assert_holds_each_once(ids):
    assert sorted(query("SELECT run FROM runs")) == [(id,) for id in sorted(ids)]
    assert {path.stem for path in Path("results/runs").iterdir()} == ids
    counted = query("SELECT run, count(*) FROM examples GROUP BY run ORDER BY run")
    assert counted == query("SELECT run, examples FROM runs ORDER BY run")
    assert query("SELECT count(*) FROM scores WHERE metric = 'joint_f1'") == [(len(ids),)]


@pytest.mark.slow
def test_eight_runs_at_once_all_reach_a_new_database():
    ids = eight_at_once()
    assert len(ids) == 6
    assert_holds_each_once(ids)


@pytest.mark.slow
def test_eight_runs_at_once_with_a_reader_lose_and_double_nothing():
    first = harness.run("germeval_full", "lexicon", split="sample")
    with reader_in_another_process():
        assert cli("list", "runs").stderr == ""
        ids = eight_at_once()
        assert "open elsewhere" in cli("list", "runs").stderr
    assert cli("list", "runs").stderr == ""
    assert_holds_each_once({first.id, *ids})


@pytest.mark.parametrize("read_only", [True, False])
def test_a_notebook_can_hold_the_database_while_it_runs_models(toys, caplog, read_only):
    harness.run("shout", "upper:a")
    with duckdb.connect(DATABASE, read_only=read_only):
        harness.run("shout", "upper:b")
    assert "open elsewhere" in caplog.text
    harness.list("runs")
    assert query("SELECT model FROM runs ORDER BY created") == [("upper:a",), ("upper:b",)]


def test_the_database_has_the_scores_and_older_duckdb_can_open_it(toys):
    run = harness.run("shout", "always:TÜR0")
    score = run.metrics["accuracy"]
    assert query("FROM scores") == [(run.id, "accuracy", score.value, score.low, score.high)]
    assert query("SELECT output FROM examples WHERE id = '0'") == [('"TÜR0"',)]
    version = "SELECT tags.storage_version FROM duckdb_databases() WHERE database_name = 'results'"
    assert query(version) == [("v1.0.0+",)]


def test_any_text_can_be_saved(toys):
    model = r"always:\ud800\x00'); DROP TABLE runs; --"
    run = harness.run("shout", model)
    assert harness.show(run)[0].output == "\ufffd\x00'); DROP TABLE runs; --"
    assert query("SELECT model FROM runs") == [(model,)]
    assert query("SELECT requests[1].reply FROM examples WHERE id = '0'")[0][0][:2] == "\ufffd\x00"


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_file_is_named_skipped_and_mended_by_running_again(toys, caplog, kept):
    damaged, sound = harness.run("shout", "upper:a"), harness.run("shout", "upper:b")
    content = file_of(damaged).read_bytes()
    file_of(damaged).write_bytes(content[: int(len(content) * kept)])
    assert [row["name"] for row in harness.list("runs")] == [sound.id]
    assert f"{damaged.id}.parquet is damaged" in caplog.text
    assert len(harness.show(harness.run("shout", "upper:a"))) == 16
    assert query("SELECT count(*) FROM runs") == [(2,)]


def test_a_flipped_bit_is_noticed(toys):
    run = harness.run("shout", "upper:a")
    end_of_a_page = pq.read_metadata(file_of(run)).row_group(0).column(0).data_page_offset - 3
    content = bytearray(file_of(run).read_bytes())
    content[end_of_a_page] ^= 1
    file_of(run).write_bytes(content)
    with pytest.raises(UserError, match="is damaged"):
        harness.show(run)


def test_a_copied_file_is_not_a_second_run(toys, caplog):
    run = harness.run("shout", "upper:a")
    Path("results/runs/copy.parquet").write_bytes(file_of(run).read_bytes())
    assert len(harness.list("runs")) == 1
    assert "copy.parquet" in caplog.text


def test_newer_formats_are_named_and_left_alone(toys, caplog):
    run = harness.run("shout", "upper:a")
    table = pq.read_table(file_of(run)).replace_schema_metadata({"harness.format": "99"})
    pq.write_table(table, file_of(run))
    with duckdb.connect(DATABASE) as connection:
        connection.execute("UPDATE meta SET format = 99")
    before = file_of(run).read_bytes(), Path(DATABASE).read_bytes()
    harness.run("shout", "upper:b")
    assert caplog.text.count("a newer version") == 2
    assert (file_of(run).read_bytes(), Path(DATABASE).read_bytes()) == before


def test_a_damaged_database_costs_no_run_and_is_rebuilt_once_moved(toys, caplog):
    harness.run("shout", "upper:a")
    Path(DATABASE).write_text("not a database")
    harness.run("shout", "upper:b")
    assert "Move it away" in caplog.text
    Path(DATABASE).unlink()
    harness.list("runs")
    assert query("SELECT count(*) FROM runs") == [(2,)]


def test_no_runs_are_an_empty_list_and_make_no_folder():
    assert harness.list("runs") == []
    assert not Path("results").exists()


def test_a_folder_that_cannot_be_written_is_refused_before_the_work(toys):
    Path("results").write_text("a file")
    with pytest.raises(UserError, match="HARNESS_RESULTS"):
        harness.run("shout", "upper:a")
    assert toys.asked == []
