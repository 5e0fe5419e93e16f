"""Every code sample of the released docs runs unchanged."""

import json
import shutil
from pathlib import Path

import pytest

import harness
from support import cli, json_lines, needs, samples
from support.api import scripted
from support.samples import RELEASED, released_samples, texts_in
from support.task_files import write_task

PAGES = released_samples()
RUNNABLE = [
    "dialogue", "fredsum", "leaderboard", "models", "perplexity", "searches", "short-texts",
    "store", "studies", "task-files", "training",
]  # fmt: skip
ALSO_PRINTED = {"short-texts": "weighted_f1", "studies": "Holm"}
CONSTANT_METRIC = """
import datasets
import evaluate

class Constant(evaluate.Metric):
    def _info(self):
        texts = dict.fromkeys(["predictions", "references"], datasets.Value("string"))
        return evaluate.MetricInfo("", "", datasets.Features(texts))

    def _compute(self, predictions, references):
        return {"NAME": 0.5}
"""


def test_the_readmes_first_command():
    samples.check_first_run(PAGES["README"][0])


@pytest.mark.slow
@pytest.mark.parametrize("page", RUNNABLE)
def test_the_commands_of_a_page(page, stand_ins, tiny_bertscore, data):
    runnable = [sample for sample in PAGES[page] if sample.is_runnable]
    printed = samples.run_page(runnable, RELEASED / "examples", tiny_bertscore)
    assert printed
    assert ALSO_PRINTED.get(page, "") in printed


def test_every_command_has_arguments_that_the_harness_takes():
    commands = [one for page in PAGES.values() for sample in page for one in sample.commands]
    for command in commands:
        samples.check_arguments(*command)
    assert len(commands) > 70


def test_the_command_for_a_server():
    [[*command, model]] = PAGES["api"][0].commands
    with scripted() as server:
        server.models = ["my-model"]
        here = model.replace("http://localhost:8080/v1", server.url)
        [run] = json_lines(*command, here, "--split=sample", "--limit=2")
    assert (run["examples"], server.asked[0].body["model"]) == (2, "my-model")


def test_the_python_sample():
    [script] = texts_in(PAGES["command-line"], "python")
    exec(script, {})
    assert {run["model"] for run in harness.list("runs")} == {"lexicon", "again"}


def test_the_sql_samples(toys):
    ranking, settings, recall, replies = samples.query(*texts_in(PAGES["store"], "sql"))
    assert ranking[0][:4] == ("germeval_full", "custom", "always:[sagt]", "joint_f1")
    assert settings[0][1:3] == ("en", "5")
    assert [row[-1] for row in recall] == [0, 0, 0, 0, 0.25, 1 / 3]
    assert replies[0][1:] == ("cues", "[sagt]", 31)


@pytest.mark.slow
def test_the_walk_through_a_plugin():
    shutil.copytree(RELEASED / "capitals", "capitals")
    samples.check_plugin_walk(texts_in(PAGES["plugins"], "python"))


def test_the_catalogue():
    [catalogue] = texts_in(PAGES["models"], "toml")
    samples.check_catalogue(catalogue)


@pytest.mark.parametrize(("page", "file"), [("task-files", "bewertungen"), ("studies", "study")])
def test_the_task_and_the_study_are_the_files_that_the_commands_run(page, file):
    kept = (RELEASED / f"examples/{file}.toml").read_text("utf-8")
    assert texts_in(PAGES[page], "toml") == [kept]


@pytest.mark.slow
def test_the_metrics_of_a_task_file(toys, tmp_path, monkeypatch):
    """A local folder stands in for the hub's chrF."""
    needs("evaluate", "evaluate")
    monkeypatch.setattr("evaluate.config.HF_METRICS_CACHE", tmp_path / "modules")
    for folder in (Path("chrf"), Path("metrics/my_metric")):
        folder.mkdir(parents=True)
        (folder / f"{folder.name}.py").write_text(CONSTANT_METRIC.replace("NAME", folder.name))
    [line] = texts_in(PAGES["metrics"], "toml")
    run = harness.run(write_task([("a", "A"), ("b", "C")], extra=line), "upper:a")
    scores = {name: score.value for name, score in run.metrics.items()}
    assert scores == {"exact_match": 0.5, "chrf": 0.5, "my_metric": 0.5}


def test_the_file_of_a_speech():
    Path("speeches").mkdir()
    Path("speeches/a.json").write_text(*texts_in(PAGES["germeval"], "json"), "utf-8")
    run = harness.score("germeval_full", "speeches", "gold", settings={"data": "speeches"})
    assert run.metrics["joint_f1"].value == 1


@pytest.mark.slow
def test_the_line_of_a_rating(toys):
    """Its run is in no store but the author's, so it is given one of this store."""
    [line] = texts_in(PAGES["dialogue"], "json")
    run = harness.run("dialogue_fr", "always:Oui.")
    rating = json.loads(line) | {"run": run.id}
    Path("ratings.jsonl").write_text(json.dumps(rating))
    assert json_lines("import", "ratings.jsonl") == [{"ratings": 1}]
    assert cli("export", "ratings", "again.jsonl").returncode == 0
    assert json.loads(Path("again.jsonl").read_text()).items() >= rating.items()
