import shlex
import shutil
from pathlib import Path

import pyarrow.parquet
import pytest

import harness
from harness_leaderboard.queries.board import read_board
from harness_leaderboard.queries.helped import changes, lever_of, without_parent
from harness_leaderboard.queries.pairs import pairs
from support import REPOSITORY, planted, tiny
from support.training import adapt, save_model, write_task

CATALOGUE = """
[mono]
source = "hf:mono"
focus = "monolingual"
languages = ["de"]
counterpart = "multi"
[multi]
source = "hf:multi"
focus = "multilingual"
"""


@pytest.mark.slow
def test_taggers_are_paired_only_if_they_were_trained_alike():
    Path("models.toml").write_text(CATALOGUE)
    for seed, name in enumerate(["mono", "multi"]):
        tiny.save_encoder(Path(name), seed)

    def trained(model, name, steps):
        adapt("germeval_cues", model, name, "tagger", "sample", steps=steps)
        harness.run("germeval_cues", name, split="sample")
        return pairs(read_board(), "de")

    trained("mono", "a", 2)
    matches, gaps = trained("multi", "b", 1)
    assert (matches, [gap.lacking for gap in gaps]) == (
        [],
        ["multi after tagger", "mono after tagger"],
    )
    assert list(map(shlex.split, gaps[0].script.lines)) == [
        shlex.split(
            "harness adapt --task germeval_cues --model multi --recipe tagger --name multi-tagger "
            "--split sample --set steps=2 --set batch_size=4"
        ),
        shlex.split("harness run --task germeval_cues --model multi-tagger --split sample"),
    ]
    [match], _ = trained("multi", "c", 2)
    assert (match.names, match.topic) == (("a", "c"), "tagger, 2 steps")
    assert (match.a.focus, match.b.focus) == ("monolingual", "multilingual")
    assert len(list(without_parent(read_board()))) == 3


@pytest.mark.slow
def test_an_adapted_system_meets_its_parent_as_that_is_run_by_default():
    task, model = write_task("shots = 2"), save_model()
    usual, _ = harness.run_all([task], [model], settings=[{}, {"shots": 0}])
    adapt(task, model)
    after = harness.run(task, "new")
    trained, prompted = changes(read_board())
    assert (trained.a.run, trained.b.run, trained.topic) == (after, usual, "lora")
    assert [lever_of(trained), lever_of(prompted)] == ["model", "prompt"]


def test_reference_runs_hold_no_text_and_stay_out_of_the_users_store(toys):
    task = write_task()
    theirs = harness.run(task, "always:grün")
    path = harness.export_run(theirs, "reference", text=False)
    shutil.rmtree("results")
    columns = pyarrow.parquet.read_table(path).to_pydict()
    assert "Gras" not in str(columns)
    assert "grün" not in str(columns)
    harness.run(task, "always:nie")
    assert harness.compare("always:nie", "always:grün").headline.difference == -0.25
    assert [run["model"] for run in harness.list("runs")] == ["always:nie"]
    [benchmark] = read_board().benchmarks.values()
    assert list(benchmark.names.values()) == ["always:grün (reference)", "always:nie"]
    with pytest.raises(harness.UserError, match="holds scores and no text"):
        harness.show("always:grün")
    harness.run(task, "always:grün")
    assert (len(harness.show("always:grün")), len(read_board().runs)) == (8, 2)


@pytest.mark.slow
def test_the_shipped_runs_open_and_hold_no_text(monkeypatch):
    monkeypatch.delenv("HARNESS_REFERENCE")
    runs = harness.Store().reference_runs()
    assert 0 < len(runs) == len(list((REPOSITORY / "results/reference").glob("*.parquet")))
    for run in runs:
        results = harness.Store().results(run)
        assert len(results) == run.examples
        assert not any(r.input or r.gold or r.output or r.details or r.requests for r in results)


def test_the_shipped_runs_answer_for_german_once_on_each_benchmark(monkeypatch):
    monkeypatch.delenv("HARNESS_REFERENCE")
    matches, gaps = pairs(read_board(), "de")
    compared = [(match.benchmark.id, match.topic) for match in matches]
    assert (len(set(compared)), gaps) == (len(compared), [])
    assert {(match.a.origin, match.b.origin) for match in matches} == {("german-bert", "mbert")}


def test_a_searched_system_is_not_named_after_the_prompt_that_it_began_with(monkeypatch):
    monkeypatch.delenv("HARNESS_REFERENCE")
    names = read_board().benchmark("affective_generation").names.values()
    assert "smollm2-mopo (reference)" in names


def test_the_shipped_runs_show_all_three_levers_on_emotion(monkeypatch):
    monkeypatch.delenv("HARNESS_REFERENCE")
    on_emotion = [match for match in changes(read_board()) if match.a.run.task == "emotion"]
    assert list(map(lever_of, on_emotion)) == ["model", "prompt", "data"]


@pytest.mark.slow
def test_each_lever_has_its_place_and_candidates_meet_the_kept_one():
    task = planted.write_task("{text}", lambda n: (f"{n} ja", "ja"), "max_tokens = 4")
    model, few = save_model(), {"search_examples": 2, "held_out_examples": 2}
    adapt(task, model, "trained")
    harness.adapt(
        task, model, "mopo", "prompted", settings=few | {"generations": 1, "offspring": 1}
    )
    harness.adapt(task, model, "rewrite", "rewritten", settings=few)
    list(harness.run_all([task], [model, "trained", "prompted", "rewritten"], limit=2))
    harness.run(task, "rewritten", limit=2, settings={"system.pick": "prompted"})
    assert [(lever_of(match), match.topic) for match in changes(read_board())] == [
        ("model", "lora"),
        ("prompt", "mopo"),
        ("data", "rewrite"),
        ("data", "rewrite"),
        ("data", "system.pick"),
    ]


@pytest.mark.slow
def test_a_child_meets_the_candidate_of_its_parent_that_it_was_made_from():
    harness.plugins().register(planted)
    task = planted.write_task("{text}", lambda n: (f"{n} ja", "ja"))
    harness.adapt(
        task, "planted:hard_of_hearing", "rewrite", "a", settings={"writer": "planted:shouter"}
    )
    harness.adapt(task, "a", "mopo", "b", settings={"writer": "planted:mutator", "generations": 1})
    kept = harness.run(task, "a")
    list(harness.run_all([task], ["a", "b"], settings={"system.pick": "start"}))
    harness.plugins().unregister(planted)
    assert [match.b.run for match in changes(read_board(), change="mopo")] == [kept]
