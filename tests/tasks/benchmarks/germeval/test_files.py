import json
import shutil
from pathlib import Path

import pytest

import harness
from harness import UserError
from harness.data import files
from harness_tasks.benchmarks.germeval.data import SAMPLE
from support import cli, refusal


@pytest.fixture
def folder():
    return Path(shutil.copytree(SAMPLE / "speeches", "mine"))


def score(path, **how):
    return harness.score("germeval_full", path, "mine", split="sample", **how)


def rewrite(folder, change):
    path = folder / "radwege.json"
    path.write_text(change(path.read_text("utf-8")), "utf-8")


def replacing(old, new):
    return lambda text: text.replace(old, new, 1)


def without_sentences(text):
    return json.dumps({"Annotations": json.loads(text)["Annotations"][::-1], "note": "mine"})


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\n\n",
        lambda text: json.dumps(json.loads(text), indent=4, sort_keys=True),
        lambda text: text.replace("Cue", "cue").replace("Sentence", "SENTENCE"),
        replacing('"1:6"', '" 1:6", "1:6"'),
        replacing(', "Topic": []', ""),
        replacing('"Topic": []', '"Topic": null'),
        replacing("ä", "a\u0308"),
        without_sentences,
    ],
)
def test_a_file_saved_another_way_is_the_same_run(folder, change):
    clean = score(folder)
    rewrite(folder, change)
    assert score(folder) == clean
    assert clean.metrics["joint_f1"].value == 1


@pytest.mark.parametrize(
    ("change", "place"),
    [
        (replacing('"1:6"', '"1:99"'), r"Annotations\[0\].Cue points at 1:99.*tokens 0 to 14"),
        (replacing('"3:2"', '"77:0"'), r"Annotations\[1\].Addr points at 77:0.*no sentence 77"),
        (replacing('"1:6"', '"1:-1"'), r"Annotations\[0\].Cue: '1:-1' is not"),
        (replacing('["1:6"]', '"1:6"'), r"Annotations\[0\].Cue: expected a list"),
        (replacing('["1:6"]', "[]"), r"Annotations\[0\]: the annotation has no Cue"),
        (replacing("Source", "Sorce"), r"Annotations\[0\].*Did you mean 'Source'\?$"),
        (replacing("Topic", "Source"), "the key 'Source' twice"),
        (replacing("Annotations", "Notes"), "Annotations: Field required"),
        (replacing('"Frau", ', ""), "tokens of sentence 0 differ"),
        (lambda text: text[:100], "line 4, column .*not valid JSON"),
        (lambda text: "", "line 1, column 1"),
        (lambda text: "[]", "should be a valid dictionary"),
        (lambda text: "[" * 100_000, "recursion"),
    ],
)
def test_a_fault_names_the_file_and_the_place(folder, change, place):
    rewrite(folder, change)
    with pytest.raises(UserError, match=f"radwege.json.*{place}"):
        score(folder, partial=True)
    assert harness.list("runs") == []


def test_other_encodings_and_huge_files_are_refused(folder, monkeypatch):
    path = folder / "radwege.json"
    path.write_text(path.read_text("utf-8"), "cp1252")
    with pytest.raises(UserError, match=r"radwege\.json is not UTF-8"):
        score(folder)
    monkeypatch.setattr(files, "MAX_BYTES", 10)
    with pytest.raises(UserError, match="larger than the limit"):
        score(folder)


def test_missing_predictions_are_named_or_scored_as_partial(folder):
    (folder / "radwege.json").unlink()
    arguments = ["--task", "germeval_full", "--split", "sample", "--name", "x"]
    line = refusal("score", *arguments, "--predictions", folder)
    assert "mine lacks 6 of 31 predictions: radwege:0" in line
    run = score(folder, partial=True)
    assert (run.examples, run.unranked) == (25, ("sample", "partial"))


def test_files_for_other_speeches_are_named_and_ignored(folder, caplog):
    (folder / "other.json").write_text("not even JSON")
    (folder / "._radwege.json").write_bytes(b"\x00\x05")
    assert score(folder).examples == 31
    assert "not in the split: other.json." in caplog.text
    with pytest.raises(UserError, match="no predictions for the sample split"):
        score(SAMPLE / "train", partial=True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"id": "radwege:0", "output": []}', "comes a second time"),
        ('{"id": "radwege:9", "output": []}', "has no id 'radwege:9'"),
        ('{"id": "radwege:1"}', '"id" and "output"'),
        ('{"id": "radwege:1", "output": "sagt"}', "valid list"),
        ('{"id": "radwege:1", "output": [{"Cue": ["1:50"]}]}', "points at 1:50"),
        ('{"id": "radwege:1", "output": [{"Cue": ["2:0"]}]}', "starts in another sentence"),
        ('{"id": ', "not valid JSON"),
    ],
)
def test_a_fault_in_json_lines_names_the_line(line, message):
    Path("out.jsonl").write_text('{"id": "radwege:0", "output": []}\n\n' + line)
    with pytest.raises(UserError, match=f"out.jsonl, line 3.*{message}"):
        score("out.jsonl", partial=True)


@pytest.mark.parametrize("limit", [None, 24])
def test_an_export_scores_as_its_run_did(toys, limit):
    run = harness.run("germeval_full", "gold:sample", split="sample", limit=limit)
    harness.export(run, "out")
    again = score("out", partial=True)
    assert (again.examples, again.metrics) == (run.examples, run.metrics)


def test_an_export_is_in_the_shared_tasks_format_and_overwrites_nothing(folder):
    run = score(folder)
    assert cli("export", run.id, "out").returncode == 0
    for path in folder.iterdir():
        assert json.loads(Path("out", path.name).read_bytes()) == json.loads(path.read_bytes())
    assert "Präsidentin" in Path("out/radwege.json").read_text("utf-8")
    assert "already exists" in refusal("export", run.id, folder)


def test_own_speeches_are_a_benchmark_of_their_own_and_need_no_download(folder):
    settings = {"data": folder, "train_data": SAMPLE / "train"}
    before = harness.run("germeval_full", "lexicon", settings=settings)
    assert (before.split, before.ranked) == ("custom", True)
    rewrite(folder, replacing('"1:6"', '"1:5"'))
    after = harness.run("germeval_full", "lexicon", settings=settings)
    assert before.benchmark != after.benchmark
    with pytest.raises(UserError, match="differ in data"):
        harness.compare(before, after)
    shutil.rmtree(folder)
    assert len(harness.explain(before)) == 31


def test_show_marks_gold_and_predicted_spans(folder):
    rewrite(folder, replacing('"Addr": ["3:2"]', '"Addr": []'))
    rewrite(folder, replacing('"Cue": ["5:2"]', '"Cue": ["5:3"]'))
    text = " ".join(cli("show", score(folder).id).stdout.split())
    message = "[Message: Wo ist das Geld geblieben ?]"
    assert f"gold [Source: Ich] [Cue: frage] [Addr: Sie] : {message}" in text
    assert f"predicted [Source: Ich] [Cue: frage] Sie : {message}" in text
    assert "gold, missed [Source: Meine Fraktion] [Cue: lehnt]" in text
    assert "predicted, extra [Source: Meine Fraktion] lehnt [Cue+Message: diesen]" in text
    assert "2 of 31 examples have errors" in text
