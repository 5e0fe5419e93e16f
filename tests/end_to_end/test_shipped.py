import hashlib
from pathlib import Path

import pytest

import harness
from harness import registry
from harness.data import LocalFile
from harness.registry.resolve import open_tasks
from harness.store import known_models
from harness_tasks.catalogue import catalogue_entries
from harness_tasks.catalogue.task import catalogue_task
from support import REPOSITORY, json_lines, needs, tiny

DECLARED = [entry.name for entry in catalogue_entries()]
STUDIES = REPOSITORY / "results/studies"
TRAINING = "steps = 1, batch_size = 1, "
SHORT = {
    "speaker_attribution": TRAINING + "rank = 1",
    "dialogue": TRAINING + 'answer_tokens = 2, bertscore = { model = "encoder", layer = 2 }',
    "levers": TRAINING + "search_examples = 2, held_out_examples = 2, words = 1, passes = 1, "
    'generations = 1, population = 2, offspring = 1, rounds = 1, epochs = 1, encoder = "encoder"',
}


@pytest.mark.parametrize("name", [task["name"] for task in harness.list("tasks")])
def test_a_task_is_listed_with_its_licence_and_credit(name):
    entry, [task] = registry.entries("task")[name], open_tasks(name, None, {})
    assert (entry.licence, entry.credit) == (task.info.licence, task.info.credit)
    assert all([entry.description, entry.licence, entry.credit])


@pytest.mark.slow
@pytest.mark.parametrize("name", DECLARED)
def test_a_declaration_pins_its_data_and_runs_on_every_split(name, data, toys):
    declared = catalogue_task(name).declaration
    assert declared.name == name
    for source in declared.data.values():
        if not isinstance(source, LocalFile):
            assert source.folder
            assert hashlib.sha256(source.path().read_bytes()).hexdigest() == source.sha256
    for split in declared.splits:
        run = harness.run(name, "upper:a", split=split, limit=3)
        assert (run.task, run.examples) == (name, 3)
        assert run.headline in run.metrics


@pytest.mark.slow
def test_a_dry_run_gives_the_memory_and_downloads_nothing(tmp_path):
    needs("bitsandbytes", "quantized")
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}
    steps = json_lines("study", STUDIES / "speaker_attribution.toml", "--dry-run", **offline)
    assert [step["step"] for step in steps] == ["adapt"] * 12 + ["run"] * 36
    # The figures of docs/results/memory.md, which come from the models' shapes.
    assert [step["bytes"] / 1e9 for step in steps[:12:4]] == pytest.approx([7, 12, 51], rel=0.06)
    assert list(tmp_path.iterdir()) == []


def test_the_size_of_a_writer_or_a_folder_counts_and_an_api_takes_nothing():
    folder = tiny.save(Path("model"))
    Path("study.toml").write_text(
        f'tasks = "healthver"\nmodels = ["hf:{folder}", "hf:owner/name", "api:gpt"]\n'
        '[[grid]]\n[[grid]]\nmodels = "mdeberta-nli"\nsettings.post_writer = "mistral-7b"'
    )
    local, unknown, remote, with_writer = harness.plan_study("study.toml").memory.values()
    assert (1e9 < local < 1.01e9, unknown, remote) == (True, None, 0)
    assert with_writer == pytest.approx(17.6e9, rel=0.01)


def test_the_runs_of_the_reference_study_are_shipped(monkeypatch):
    monkeypatch.delenv("HARNESS_REFERENCE")
    cells = harness.plan_study(STUDIES / "reference.toml").cells
    shipped = [
        (run.task, run.catalogue.parent if made else run.model, run.invocation.settings)
        for run in harness.Store().reference_runs()
        for made in [run.catalogue and run.catalogue.adaptations]
    ]
    assert len(cells) >= 20
    assert [str(c) for c in cells if (c.task, c.model, c.settings) not in shipped] == []
    assert sum(path.stat().st_size for path in (REPOSITORY / "results/reference").iterdir()) < 5e6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cells", "changes"),
    [("speaker_attribution", 36, 36), ("dialogue", 32, 24), ("levers", 15, 12)],
)
def test_a_published_study_runs_to_its_end_with_tiny_models(name, cells, changes, data):
    needs("bitsandbytes", "quantized")
    tiny.save(Path("model"), max_position_embeddings=4096)
    tiny.save_classifier(Path("nli"))
    tiny.save_encoder(Path("encoder"))
    large = [entry.name for entry in known_models().values() if entry.size > 1e9]
    entries = dict.fromkeys(large, "hf:model") | {"mdeberta-nli": "nli:nli"}
    Path("models.toml").write_text("".join(f'[{n}]\nsource = "{s}"\n' for n, s in entries.items()))
    text = (STUDIES / f"{name}.toml").read_text("utf-8").replace("settings = { steps = 2000 }", "")
    text = text.replace("seeds = [0, 1, 2]", "seeds = [0]")
    short = f'split = "sample"\nlimit = 1\nsettings = {{ {SHORT[name]} }}\n'
    Path("study.toml").write_text(short + text, "utf-8")
    done = harness.study("study.toml")
    assert (done.failures, len(done.runs)) == ([], cells)
    assert sum(len(found.changes) for found in done.findings) == changes
