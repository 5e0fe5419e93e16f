"""Plugins that were written for the released version work unchanged."""

import shutil
from pathlib import Path

import pytest

import harness
from support import check_new_plugin, cli
from support.samples import RELEASED

SHOWN_NAMES = [
    "Backend", "Candidate", "Classify", "Editing", "Editor", "Entry", "Example", "Exchange",
    "Generate", "Job", "LogProbability", "Metric", "Options", "Outcome", "PartlyTallied",
    "Prediction", "Recipe", "Reply", "Run", "Score", "Search", "Steps", "System", "Task", "Toolkit",
    "Tryout", "UserError", "adapt", "ask", "check_backend", "compare", "confusion", "explain",
    "export", "export_run", "export_runs", "hookimpl", "import_runs", "list", "mean_of", "metering",
    "open_backend", "open_model", "plan_study", "plugins", "prepare", "read_json_lines", "run",
    "run_all", "score", "show", "study", "unknown",
]  # fmt: skip
"""Those of `harness` that the released docs or the plugin template show."""


def test_the_names_that_the_docs_showed_can_be_imported():
    assert [name for name in SHOWN_NAMES if not callable(getattr(harness, name, None))] == []


@pytest.mark.slow
def test_a_plugin_from_new_plugin_installs_is_listed_and_passes_its_test():
    shutil.copytree(RELEASED / "capitals", "capitals")
    check_new_plugin("capitals")


def exact_match(model):
    return harness.run("nouns", model).metrics["exact_match"].value


def test_a_recipe_learns_from_training_examples(words):
    harness.adapt("nouns", "notes:a", "take_notes", "taught")
    assert (exact_match("notes:a"), exact_match("taught")) == (0, 1)


@pytest.mark.slow
def test_lora_teaches_the_right_answer(words, stand_ins):
    assert (
        cli("prepare", "text.txt", "--task=nouns", "--model=gpt2", "--recipe=lora").returncode == 0
    )
    assert "ist ein Haus" in (text := Path("text.txt").read_text("utf-8"))
    assert "[Haus]" in text
    made = harness.adapt("nouns", "gpt2", "lora", "trained", settings={"steps": 2})
    assert (made.cost.steps, harness.run("nouns", "trained").examples) == (2, 8)


@pytest.mark.slow
def test_a_tagger_learns_a_tagging(words, tiny_bertscore):
    settings = {"steps": 100, "batch_size": 8, "learning_rate": 0.003, "model.dtype": "float32"}
    encoder = f"hf:{tiny_bertscore['bertscore.model']}"
    harness.adapt("nouns", encoder, "tagger", "tagging", settings=settings)
    assert exact_match("tagging") > 0.8


@pytest.mark.slow
def test_a_search_changes_the_labels_in_handles(words):
    harness.adapt("weather", "notes:a", "verbalize", "searched")
    runs = [harness.run("weather", model) for model in ("notes:a", "searched")]
    assert [run.metrics["accuracy"].value for run in runs] == [0.5, 1]
