import hashlib
import json
from collections import Counter
from pathlib import Path

import pytest

import harness
from harness import UserError
from harness.analysis import measures_of
from harness.evaluation.benchmark import Benchmark
from harness.registry.resolve import open_tasks
from harness.tasks import examples_digest
from harness_tasks.benchmarks.emotion import shortcuts
from harness_tasks.benchmarks.emotion.data import XED_EMOTIONAL, XED_NEUTRAL
from harness_tasks.benchmarks.profiling.task import CASINO
from support import tiny
from support.backends import hub_id
from support.training import save_model

NO_NLI = {"judges.nli": ""}


def task_of(name, split=None, **settings):
    return open_tasks(name, split, settings)[0]


def test_a_download_would_be_accepted(data):
    for source in (XED_EMOTIONAL, XED_NEUTRAL, *CASINO.values()):
        assert hashlib.sha256(source.path().read_bytes()).hexdigest() == source.sha256


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "split", "benchmark", "training"),
    [
        ("emotion", "test", "503041736896", "10286e5e49f7"),
        ("emotion", "dev", "94469e3f993d", "10286e5e49f7"),
        ("emotion", "sample", "6ce949d7629b", "6be9d8c839c8"),
        ("healthver", "test", "25f1e34c0e2e", "e8f71b24fe3b"),
        ("healthver", "dev", "8a70c7c7c22f", "e8f71b24fe3b"),
        ("healthver", "sample", "568ceaa49c61", "55b32df3c75e"),
    ],
)
def test_the_declared_tasks_stay_the_benchmarks_that_stored_runs_name(
    data, name, split, benchmark, training
):
    opened = Benchmark(name, task_of(name, split), {})
    opened.prepare()
    trained_on = examples_digest(opened.task, opened.task.training_examples())
    assert (opened.id, trained_on[:12]) == (benchmark, training)


@pytest.mark.parametrize(
    ("name", "prompts"), [("emotion", "acec4708541c"), ("healthver", "58ba24aafb4c")]
)
def test_the_declared_tasks_ask_what_the_first_release_has_cached(toys, name, prompts):
    run = harness.run(name, "upper:a", split="sample", settings={"shots": 2})
    calls = [[call.prompt, call.reply] for result in harness.show(run) for call in result.requests]
    assert hashlib.sha256(json.dumps(calls).encode()).hexdigest()[:12] == prompts


@pytest.mark.parametrize("name", ["emotion", "healthver"])
def test_the_declared_tasks_have_the_settings_of_their_reference_runs(
    data, toys, monkeypatch, name
):
    monkeypatch.delenv("HARNESS_REFERENCE")
    ours = harness.run(name, "upper:a", limit=1, settings={"calibrate": False})
    defaults = task_of(name).options.model_dump(mode="json")
    references = [
        run
        for run in harness.Store().reference_runs()
        if run.task == name and not run.invocation.settings
        if not (run.catalogue and run.catalogue.adaptations)
    ]
    assert references
    for run in references:
        assert (run.benchmark, run.headline) == (ours.benchmark, ours.headline)
        shared = [key for key in defaults if key in run.settings]
        assert {"prompt", "labels"} <= set(shared)
        assert [run.settings[key] for key in shared] == [defaults[key] for key in shared]
        assert list(run.settings["labels"]) == list(defaults["labels"])


@pytest.mark.parametrize(
    ("name", "examples", "groups", "training"),
    [
        ("emotion", 4968, 4968, 39555),
        ("healthver", 1823, 230, 1917),
        ("profiling", 200, 100, 1800),
        ("affective_generation", 180, 30, 300),
    ],
)
def test_splits_have_their_sizes_and_share_no_group(data, name, examples, groups, training):
    task = task_of(name)
    scored, trained = (
        {e.group for e in some} for some in (task.examples(), task.training_examples())
    )
    assert (len(task.examples()), len(scored), len(task.training_examples())) == (
        examples,
        groups,
        training,
    )
    assert not scored & trained


def test_emotion_counts_the_rows_that_it_leaves_out(data, toys):
    run = harness.run("emotion", "always:joy", limit=1)
    assert run.counts["left_out_for_several_labels"] == 5427 - 4968


def test_profiling_splits_at_the_training_median_and_shows_no_button(data):
    task = task_of("profiling", trait="openness")
    labels = Counter(example.gold for example in task.training_examples())
    assert 600 < labels["high"] <= labels["low"]
    assert not any("-Deal" in example.input["posts"] for example in task.examples())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["emotion", "healthver", "profiling"])
def test_samples_run_with_shots_and_no_download(name):
    run = harness.run(name, save_model(), split="sample", limit=2, settings={"shots": 2})
    for result in harness.show(run):
        assert sum(result.details["probabilities"].values()) == pytest.approx(1)
        assert result.requests[0].prompt.count("Choose from") == 3


def test_every_system_gets_the_same_posts_and_they_are_another_benchmark(toys):
    settings = {"input": "tweet", "post_writer": "upper:x", "calibrate": False}
    posted = {"split": "sample", "settings": settings}
    first = harness.run("healthver", "always:a", **posted)
    assert [len(requests) for requests in toys.asked] == [4]
    second = harness.run("healthver", "always:b", **posted)
    assert len(toys.asked) == 1
    assert harness.show(first)[0].input["claim"].startswith("YOU ARE A")
    assert (
        first.benchmark
        == second.benchmark
        != harness.run("healthver", "always:a", split="sample").benchmark
    )


@pytest.mark.slow
def test_mdeberta_reads_evidence_as_premise():
    hub_id("mdeberta-nli")
    assert harness.run("healthver", "mdeberta-nli", split="sample").metrics["accuracy"].value == 1


@pytest.mark.parametrize(
    ("text", "echoes", "only_names"),
    [
        ("Write one sentence about the zoo that expresses fear.", True, False),
        (
            "Sure! Write one sentence about the zoo that expresses fear: lions roar all night.",
            True,
            False,
        ),
        ("Fear.", False, True),
        ("I am so afraid of the zoo!", False, True),
        ("I am afraid that the lion's cage is open.", False, False),
        ("Run!", False, False),
    ],
)
def test_shortcuts_are_told_from_texts(text, echoes, only_names):
    prompt = "Write one sentence about the zoo that expresses fear."
    assert shortcuts.echoes(text, prompt, "the zoo") == echoes
    assert echoes or shortcuts.only_names(text, "the zoo") == only_names


@pytest.mark.parametrize(
    ("model", "count"),
    [("upper:x", "echoed"), ("always:So sad.", "only_named"), ("always: ", "empty")],
)
def test_a_shortcut_is_counted_and_scores_nothing(toys, model, count):
    run = harness.run("affective_generation", model, split="sample", settings=NO_NLI)
    assert (run.counts[count], {score.value for score in run.metrics.values()}) == (36, {0})


@pytest.mark.slow
def test_the_fitted_judges_know_an_emotion_when_they_see_it(data, toys):
    run = harness.run("affective_generation", "always:I hate you, idiot!", limit=6, settings=NO_NLI)
    for judge in ("comments", "subtitles"):
        assert max(harness.show(run), key=lambda r: r.tallies["affect"][judge]).gold == "anger"


def test_any_model_can_be_a_judge_and_makes_another_benchmark(toys):
    tiny.save_classifier(Path("nli"))
    judges = [{"judges.nli": "nli:nli"}, NO_NLI | {"judges.own": save_model()}]
    first, second = harness.run_all(
        ["affective_generation"], ["always:Oh dear"], split="sample", limit=6, settings=judges
    )
    assert list(second.metrics) == ["mean", "comments", "subtitles", "own", "usable"]
    assert 0 < first.metrics["nli"].value < 1
    assert 0 < second.metrics["own"].value <= 1 / 6
    assert measures_of(second).keys() == second.metrics.keys()
    assert first.benchmark != second.benchmark


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"prompt": "{txt}"}, "Did you mean 'text'"),
        ({"hypothesis": "It is sad."}, r"put \{label\} in it"),
        ({"labels.love": "love"}, "Unknown label 'love'"),
    ],
)
def test_a_prompt_that_cannot_work_is_refused(settings, message):
    with pytest.raises(UserError, match=message):
        task_of("emotion", **settings)
