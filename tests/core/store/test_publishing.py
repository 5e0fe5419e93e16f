"""What may not leave a store, and that a run without it still compares."""

import json
import re
import shutil
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import harness
from harness_leaderboard.queries.board import read_board
from harness_tasks.benchmarks.germeval.data import SAMPLE as GERMEVAL_SAMPLE
from support import planted, training
from support.api import scripted
from support.board import scored
from support.stored import all_bytes, changed, rewritten

IDS = [f"person{n * 7 % 24}@clinic.example" for n in range(24)]


@pytest.fixture
def task(toys):
    folder = Path("Anna Geheim")
    folder.mkdir()
    rows = (f"{id},ward-{n // 2},{n},diagnosis{n},a{n}\n" for n, id in enumerate(IDS))
    (folder / "t.csv").write_text("id,ward,q,note,a\n" + "".join(rows))
    (folder / "t.toml").write_text('data = "t.csv"\nprompt = "{q}"\ntarget = "a"\ngroup = "ward"')
    return str((folder / "t.toml").absolute())


def published(run, to="bare"):
    path = harness.export_run(run, to, text=False)
    return json.loads(pq.read_schema(path).metadata[b"harness.run"]), all_bytes(path)


@pytest.mark.slow
def test_no_address_path_id_or_text_is_in_the_file(task, tmp_path):
    with scripted() as one, scripted() as other:
        Path("models.toml").write_text(f'[ours]\nsource = "{one.model}"')
        runs = [harness.run(task, model, limit=2) for model in (one.model, other.model, "ours")]
    runs.append(harness.score(task, harness.export(runs[0], tmp_path)[0], "x", partial=True))
    secrets = ["127.0.0.1", "http:", "Geheim", str(tmp_path.parent), "person", "clinic", "ward-"]
    secrets += ["diagnosis", runs[0].selection, runs[0].fingerprint]
    headers, contents = zip(*map(published, runs), strict=True)
    assert [s for s in secrets for content in contents if s.encode() in content] == []
    assert headers[0]["model"] == headers[2]["catalogue"]["source"] != headers[1]["model"]
    assert headers[0]["model"].startswith("api:m@server-")
    assert headers[0]["settings"]["prompt"] == "{q}"
    assert headers[0]["invocation"]["task"] == "t.toml"


def test_nor_is_a_relative_path_or_the_name_of_a_data_file(task):
    Path("Anna Geheim/Akte.txt").write_text("Ein kurzer Text.")
    runs = [harness.run("Anna Geheim/t.toml", "always:a")]
    runs.append(harness.score(task, harness.export(runs[0], "Anna Geheim/Akte.jsonl")[0], "x"))
    runs.append(harness.run("perplexity", "upper:a", settings={"data": "Anna Geheim/Akte.txt"}))
    for _, content in map(published, runs):
        assert (b"Geheim" in content, b"Akte" in content) == (False, False)


@pytest.mark.slow
@pytest.mark.parametrize("is_absolute", [False, True])
def test_nor_is_the_path_that_a_system_was_trained_on(is_absolute):
    model, folder = training.save_model(), Path("Geheim").absolute() if is_absolute else "Geheim"
    shutil.copytree(GERMEVAL_SAMPLE / "train", folder)
    Path(folder, "Akte.txt").write_text("A: Bonjour à tous.\nB: Merci bien.\n" * 40, "utf-8")
    training.adapt("germeval_cues", model, "a", split="sample", train_data=str(folder))
    training.adapt("dialogue_fr", model, "b", "pretrain", **{f"corpora.{folder}/Akte.txt": 1})
    for task, system in [("germeval_cues", "a"), ("perplexity", "b")]:
        _, content = published(harness.run(task, system, split="sample", limit=1))
        assert (b"Geheim" in content, b"Akte" in content) == (False, False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("hf:/home/Anna Geheim/my models/llama", "hf:folder/llama"),
        ("/home/geheim", "folder/"),
        ("~/geheim/t.toml", "folder/t.toml"),
        ("../../geheim/t.toml", "folder/t.toml"),
        (r"gguf:C:\Users\geheim\m.gguf", "gguf:folder/m.gguf"),
        (r"\\geheim\share\m.gguf", "folder/m.gguf"),
        ("api:/srv/geheim/m@HTTPS://[::1]:80/v1", "api:folder/m@server"),
        ("url=https://llm.geheim.de/v1,host=llm.geheim.de", "url=server,host=server"),
        ("for anna@geheim.de", "for address"),
        ("hf:owner/name", "hf:owner/name"),
        ("<b>{a}</b>/{b} ja / nein, he/she", "<b>{a}</b>/{b} ja / nein, he/she"),
    ],
)
def test_addresses_are_found_in_any_field(toys, text, left):
    run = harness.run("shout", "upper:a", limit=1)
    changed(run, identity={"a": [text]}, scoring={"same": {"version": 1, "a": text}})
    header, content = published(run.id)
    assert b"geheim" not in content.lower()
    assert re.sub(r"-[0-9a-f]{6}", "", header["identity"]["a"][0]) == left


@pytest.mark.slow
def test_the_words_that_a_search_took_from_the_data_stay_at_home():
    def row(number):
        return [(f"geheimwort {number}", "a"), (f"vertraulich {number}", "b")][number % 2]

    task = planted.write_task("{text}", row, 'labels = { a = "eins", b = "zwei" }')
    harness.plugins().register(planted)
    try:
        harness.adapt(task, "planted:copier", "verbalize", "found", settings={"words": 2})
        run = harness.run(task, "found")
    finally:
        harness.plugins().unregister(planted)
    assert {"geheimwort", "vertraulich"} & set(run.settings["labels"].values())
    header, content = published(run)
    assert (b"geheimwort" in content, b"vertraulich" in content) == (False, False)
    assert any(words.startswith("(found by") for words in header["settings"]["labels"].values())
    assert b"eins" in content


@pytest.mark.slow
def test_they_compare_with_each_other_and_with_whole_runs(task, monkeypatch):
    good, poor = harness.run_all([task], ["knows:20", "knows:5"])
    few = harness.run(task, "knows:7", limit=10)
    some = scored(task, "some", {IDS[n]: f"a{n}" for n in (3, 9, 22)}, partial=True)
    pairs = [(a.id, b.id) for a, b in [(good, poor), (few, poor), (poor, some), (some, few)]]

    def compared():
        return [harness.compare(*pair, shared=True).metrics for pair in pairs]

    expected = compared()
    harness.export_runs("bare", text=False)
    monkeypatch.setenv("HARNESS_RESULTS", "theirs")
    harness.import_runs("bare")
    assert compared() == expected
    for whole in (few, some, poor, good):
        harness.import_runs(f"results/runs/{whole.id}.parquet")
        assert harness.show(whole.id)[0].id in IDS
        assert compared() == expected


def test_a_part_compares_though_no_store_has_a_complete_run(task, monkeypatch):
    few = harness.run(task, "knows:7", limit=10)
    # As if a metric had been given a model's folder.
    scoring = {name: some | {"model": "/home/anna/m"} for name, some in few.scoring.items()}
    changed(few, scoring=scoring)
    harness.export_runs("bare", text=False)
    monkeypatch.setenv("HARNESS_RESULTS", "theirs")
    harness.import_runs("bare")
    changed(scored(task, "x", {IDS[n]: f"a{n}" for n in (3, 9, 22)}, partial=True), scoring=scoring)
    found = harness.compare("knows:7", "x", shared=True)
    assert (found.a.examples, found.headline.difference) == (2, -0.5)


def test_they_compare_with_reference_runs_that_have_real_ids(task, monkeypatch):
    reference = harness.export_run(harness.run(task, "knows:5"), "reference", text=False)
    table = pq.read_table(reference)
    pq.write_table(table.set_column(0, "id", pa.array(IDS)), reference)
    monkeypatch.setenv("HARNESS_RESULTS", "ours")
    harness.run(task, "knows:7", limit=10)
    harness.export_runs("bare", text=False)
    monkeypatch.setenv("HARNESS_RESULTS", "theirs")
    harness.import_runs("bare")
    assert harness.compare("knows:7", "knows:5", shared=True).headline.difference == pytest.approx(
        0.2
    )
    assert b"person" not in published("knows:5", "again")[1]


def test_an_earlier_versions_export_is_written_again(task):
    path = harness.export_run(harness.run(task, "knows:5"), "bare", text=False)
    assert harness.export_runs(path.parent, text=False) == []
    rewritten(path, {"invocation": {"verb": "run", "task": task}})
    assert harness.export_runs(path.parent, text=False) == [path]
    assert b"Geheim" not in all_bytes(path)


def test_credentials_that_an_earlier_version_stored_get_nowhere(toys):
    run = harness.run("shout", "upper:a")
    body = {"api_key": "SECRET", "extra": {"Authorization": "SECRET", "token": "SECRET"}, "n": 1}
    source = "api:m@https://anna:SECRET@host.example/v1?key=SECRET&version=2"
    harmless = {"labels": {"password": "Passwort"}, "model.start_token": "<s>", "max_tokens": 5}
    settings = {"model.body": body, **harmless}
    changed(
        run,
        settings=settings,
        identity={"body": body},
        catalogue={"name": "upper:a", "source": source, "options": {"body": body}},
        invocation={"verb": "run", "settings": {"model.body.api_key": "SECRET"}},
    )
    with duckdb.connect("results/results.duckdb") as database:
        database.execute("UPDATE runs SET settings = ?", [json.dumps(settings)])
    for path in (harness.export_run(run.id, "whole"), *harness.export_runs("bare", text=False)):
        assert b"SECRET" not in all_bytes(path)
    read = read_board().runs[run.id][1].run
    assert (read.settings["model.body"]["n"], read.settings | harmless) == (1, read.settings)
    assert "SECRET" not in str(read)
    with duckdb.connect("results/results.duckdb", read_only=True) as database:
        assert "SECRET" not in str(database.sql("FROM runs").fetchall())
