"""A user's task file or plugin may have the name of something that is built in."""

from pathlib import Path
from types import SimpleNamespace

import pytest

import harness
from harness import Entry, ModelEntry, UserError, registry
from harness.analysis import measures_of
from harness.evaluation import Today
from harness.records import Run
from harness.registry.resolve import open_tasks
from support.api import scripted
from support.task_files import write_task

SAMPLE = {"split": "sample", "limit": 4}
ROWS = [("a", "A"), ("b", "x")]


@pytest.fixture
def install(toys):
    """Registers a plugin with these entries, by the kinds of their hooks."""
    installed = []

    def hook(entries):
        return harness.hookimpl(lambda: entries)

    def register(**kinds):
        plugin = SimpleNamespace(**{f"harness_{kind}": hook(e) for kind, e in kinds.items()})
        installed.append(harness.plugins().register(plugin))
        return plugin

    yield register
    for name in installed:
        if harness.plugins().has_plugin(name):
            harness.plugins().unregister(name=name)
        harness.plugins().unblock(name)


def test_a_plugins_task_wins_and_each_run_is_shown_by_its_own_task(install, caplog):
    before = harness.run("germeval_cues", "lexicon", split="sample")
    marked = harness.explain(before)
    plugin = install(
        tasks=[Entry("germeval_cues", "support.plugin:Shout")],
        backends=[Entry("loud", "support.plugin:Upper")],
    )
    own = harness.run("germeval_cues", "loud:a")
    assert (own.task, own.metrics["accuracy"].value) == ("germeval_cues", 1)
    assert harness.run("builtin:germeval_cues", "lexicon", split="sample").id == before.id
    assert {"germeval_cues", "builtin:germeval_cues"} <= {t["name"] for t in harness.list("tasks")}
    assert harness.explain(before) == marked
    assert {file.suffix for file in harness.export(before, "theirs")} == {".json"}
    assert caplog.messages == []
    harness.plugins().unregister(plugin)
    assert all(marks.correct for _, marks in harness.explain(own))
    assert [file.suffix for file in harness.export(own, "mine")] == [".jsonl"]


def test_a_task_file_named_like_a_built_in_is_no_version_of_it(toys):
    file = write_task(ROWS, file="emotion.toml")
    Path(file).write_text(Path(file).read_text().replace("test =", "sample ="))
    built_in = harness.run("emotion", "upper:a", split="sample")
    own = harness.run(file, "upper:a")
    assert (own.task, own.split) == (built_in.task, built_in.split)
    assert [marks.correct for _, marks in harness.explain(own)] == [True, False]
    with pytest.raises(UserError, match=f"{built_in.id}|{own.id}"):
        harness.show("upper:a")
    with pytest.raises(UserError, match="the built-in emotion and another of that name"):
        harness.compare(built_in, own)


def test_a_built_in_run_is_repeated_as_one_once_a_plugin_has_its_name(install):
    run = harness.run("emotion", "upper:a", **SAMPLE)
    install(tasks=[Entry("emotion", "support.plugin:Shout")])
    drift = Today().of_run(run)
    assert (drift.task, drift.changes) == ("builtin:emotion", {})


def test_a_plugins_metric_wins_except_in_built_in_tasks(install):
    task = write_task([("a", "A"), ("b", "B")], extra='labels = { A = "A", B = "B" }')
    before = harness.run(task, "upper:a"), harness.run("emotion", "upper:a", **SAMPLE)
    plugin = install(metrics=[Entry("classification", "support.plugin:Same")])
    own = harness.run(task, "upper:a")
    assert list(own.metrics) == list(measures_of(own)) == ["accuracy"]
    assert own.benchmark != before[0].benchmark
    assert "macro_f1" in measures_of(before[0])
    assert harness.run("emotion", "upper:a", **SAMPLE).id == before[1].id
    harness.plugins().unregister(plugin)
    with pytest.raises(UserError, match="a plugin's classification, which is not installed"):
        measures_of(own)


def test_a_task_file_can_list_both_metrics_of_one_name(install):
    install(metrics=[Entry("rouge", "support.plugin:Same")])
    run = harness.run(write_task(ROWS, extra='metrics = ["rouge", "builtin:rouge"]'), "upper:a")
    assert list(measures_of(run)) == ["accuracy", "rouge1", "rouge2", "rougeL"]


def test_backends_models_and_formats_stay_reachable(install):
    install(
        backends=[Entry("api", "support.plugin:Upper")],
        models=[ModelEntry(name="gpt2", source="api:a")],
        task_formats=[Entry("*.toml", "builtins:list")],
    )
    assert harness.run("shout", "gpt2").metrics["accuracy"].value == 1
    assert registry.model_entries()["builtin:gpt2"].source.startswith("hf:")
    with scripted() as server:
        built_in = harness.open_backend(f"builtin:api:m@http://127.0.0.1:{server.server_port}/v1")
    assert type(built_in).__module__.startswith("harness_plugins")
    assert len(open_tasks(f"builtin:{write_task(ROWS)}", None, {})[0].examples()) == 2


@pytest.mark.parametrize("kind", ["system", "recipe", "editor", "transcript", "command"])
def test_any_other_entry_can_be_replaced(install, kind):
    name, entry = next(iter(registry.entries(kind).items()))
    install(**{f"{kind}s": [Entry(name, "builtins:list")]})
    assert registry.load(kind, name) is list
    assert registry.entries(kind)[f"builtin:{name}"].location == entry.location


def test_two_plugins_that_clash_get_one_line(install, caplog):
    install(tasks=[Entry("shout", "support.plugin:Choose")])
    assert registry.load("task", "shout").__name__ == "Shout"
    registry.entries("task")
    [line] = caplog.messages
    assert "Skipped the plugin" in line
    assert "another plugin already has a task named shout" in line


def test_a_run_of_the_first_release_is_known_by_its_names(toys):
    for run in harness.run("emotion", "upper:a", **SAMPLE), harness.run("shout", "upper:a"):
        assert Run.model_validate(run.model_dump(exclude={"built_in"})).built_in == run.built_in
