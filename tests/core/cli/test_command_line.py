import json
from pathlib import Path

import pytest

import harness
from support import cli, install_plugin, json_lines, refusal

SAMPLE = ["--task", "germeval_full", "--split", "sample"]
RUN = ["run", *SAMPLE, "--model", "lexicon"]


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [["--help"], ["list", "tasks"], ["list", "models"]])
def test_light_commands_import_no_ml_library(arguments):
    done = cli(*arguments, PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "typer" in imported
    assert not imported & {"torch", "transformers", "scipy", "streamlit", "duckdb"}


def test_json_has_the_documented_lines_and_nothing_else(toys):
    a, b = json_lines("run", "--task", "shout", "--model", "upper:a", "--model", "always:x")
    assert a == {
        "run": a["run"],
        "task": "shout",
        "split": "test",
        "model": "upper:a",
        "examples": 16,
        "ranked": True,
        "unranked": [],
        "advice": "",
        "prompting": None,
        "device": None,
        "number_format": None,
        "constant": {},
        "metrics": {"accuracy": {"value": 1, "low": pytest.approx(0.66, abs=0.01), "high": 1}},
        "counts": {"truncated": 0, "empty": 0, "unparsed": 0, "cut_off": 0},
    }
    verdict = {"difference": 1, "high": 1, "p": 2 / 256, "verdict": "better"}
    verdict["low"] = pytest.approx(0.4, abs=0.1)
    [compared] = json_lines("compare", a["run"], b["run"])
    assert compared["metrics"] == {"accuracy": verdict}
    shown = json_lines("show", a["run"])
    assert len(shown) == 16
    assert shown[0] == {
        "id": "0",
        "output": "TÜR0",
        "requests": [{"prompt": "tür0", "reply": "TÜR0"}],
    }
    assert [row["name"] for row in json_lines("list", "runs")] == [a["run"], b["run"]]


def test_tables_show_intervals_and_what_is_unranked():
    score = harness.run("germeval_full", "lexicon", split="sample").metrics["cue_f1"]
    text = cli(*RUN, "--details").stdout
    assert f"{score.value:.4f}  {score.low:.4f} to {score.high:.4f}" in text
    assert "Not ranked: it ran on the built-in sample." in text
    assert cli("show", "lexicon", "--details").stdout == text
    assert "Undecided" in cli("compare", "lexicon", "lexicon").stdout
    assert "sample" in cli("list", "runs").stdout


@pytest.mark.slow
def test_a_models_text_stays_text_and_letters_stay_letters(tmp_path):
    toys = install_plugin(tmp_path, "support.plugin") | {"PYTHONIOENCODING": "ascii"}
    [run] = json_lines("run", "--task", "shout", "--model", r"always:[/b]\x1b[2J\x85ß", **toys)
    text = cli("show", run["run"], "--id", "0", **toys).stdout
    assert text.count(r"[/b]\x1b[2J\x85ß") == 2
    assert "TÜR0" in cli("show", run["run"], **toys).stdout
    assert json_lines("show", run["run"], **toys)[0]["output"] == "[/b]\x1b[2J\x85ß"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["run", "--task", "germeval_ful", "--model", "lexicon"], "mean 'germeval_full'?"),
        (["run", *SAMPLE, "--model", "LeoLM-7"], "mean 'leolm-7b'?"),
        (["run", *SAMPLE, "--model", "hff:gpt2"], "mean 'hf'?"),
        (["run", *SAMPLE, "--model", "owner/name"], "mean 'hf:owner/name'?"),
        ([*RUN, "--set", "shot=1"], "mean 'shots'?"),
        ([*RUN, "--set", "shots=many"], "shots: Input should be a valid integer"),
        ([*RUN, "--set", "prompt_language=fr"], "'en' or 'de'"),
        ([*RUN, "--set", "shots"], "KEY=VALUE"),
        ([*RUN, "--split", "tset"], "mean 'test'?"),
        ([*RUN, "--limit", "0"], "at least 1"),
        ([*RUN, "--limt", "3"], "--limit"),
        (["run", "--task", "germeval_full"], "--model"),
        ([*RUN, "--set", "train_data=~no-such-user"], "is not a folder"),
        ([*RUN, "--set", "data=."], "Leave out --split"),
        (["scor"], "score"),
        (["list", "task"], "mean 'tasks'?"),
        (["show", "abc"], "There are no runs"),
        (["score", *SAMPLE, "--name", "x", "--predictions", "nowhere"], "Cannot read nowhere"),
    ],
)
def test_a_mistake_is_one_line(arguments, expected):
    assert expected in refusal(*arguments)


def test_what_show_prints_can_be_scored_again():
    [run] = json_lines(*RUN)
    Path("out.jsonl").write_text(cli("show", run["run"], "--json").stdout, encoding="utf-8")
    [scored] = json_lines("score", *SAMPLE, "--predictions", "out.jsonl", "--name", "again")
    assert (scored["model"], scored["metrics"]) == ("again", run["metrics"])


HOOK = "import harness\n@harness.hookimpl\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    "code",
    [
        "import no_such_package",
        "raise SystemExit(1)",
        HOOK + "def harness_tasks(): raise ValueError('two\\nlines')",
        HOOK + "def harness_tasks(surplus): return []",
    ],
)
def test_a_broken_plugin_is_named_in_one_line_and_stops_nothing(tmp_path, code):
    (tmp_path / "broken.py").write_text(code)
    done = cli(*RUN, "--json", **install_plugin(tmp_path, "broken"))
    assert json.loads(done.stdout)["examples"] == 31
    [line] = done.stderr.splitlines()
    assert "Skipped the plugin broken" in line
