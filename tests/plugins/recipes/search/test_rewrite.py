import shutil
from pathlib import Path

import pytest
import torch

import harness
from harness import UserError
from harness_plugins.recipes.search.rewrite import dpo
from harness_plugins.recipes.search.rewrite.editor import request_for
from harness_plugins.recipes.search.rewrite.preferences import Version, preferences
from support import planted, tiny, training

DPO = {
    "writer": "hf:unsure",
    "rewriting": "Los.",
    "search_examples": 16,
    "held_out_examples": 24,
    "rounds": 2,
    "writer_options.dtype": "float32",
    "steps": 12,
    "learning_rate": 0.005,
}


@pytest.fixture
def task():
    return planted.write_task(
        "{text}", lambda n: (f"{n} {'ja' if n % 2 else 'nein'}", "ja" if n % 2 else "nein")
    )


def rewrite(task, model="planted:hard_of_hearing", name="new", **settings):
    return harness.adapt(
        task, model, "rewrite", name, settings={"writer": "planted:shouter"} | settings
    )


def test_the_frozen_system_sees_the_rewrite_and_show_has_both(task):
    made = rewrite(task)
    before, after = (harness.run(task, model) for model in ("planted:hard_of_hearing", "new"))
    assert (made.lever, made.search.gain["exact_match"].verdict) == ("data", "better")
    assert harness.compare(after, before).headline.difference == pytest.approx(19 / 40)
    (_, first), *_, (kept, _) = harness.explain(after)[:4]
    lines = [(label, pieces[0].text) for label, pieces in first.lines]
    assert lines[:2] == [("text", "1000 nein"), ("text, edited", "1000 NEIN")]
    assert (after.counts["empty_rewrite"], kept.details["edited"]) == (1, {"text": "1003 ja"})
    assert [call.stage for call in kept.requests] == ["rewrite", ""]
    assert after.prompt_tokens > 2 * before.prompt_tokens


def test_a_rewrite_that_hurts_is_not_kept_but_can_be_run():
    task = planted.write_task("{text}", lambda n: (f"{n} ja", f"{n} ja"))
    assert rewrite(task, "planted:mirror").search.kept == "start"
    usual, picked = harness.run_all([task], ["new"], settings=[{}, {"system.pick": "prompted"}])
    assert [run.metrics["exact_match"].value for run in (usual, picked)] == [1, 1 / 40]


def test_editors_and_prompts_can_be_stacked_but_not_trained_through(task):
    rewrite(task)
    with pytest.raises(UserError, match="edits the input's 'text', which this task lacks"):
        harness.run("profiling", "new", split="sample")
    settings = {"writer": "planted:mutator", "generations": 1, "seeds": ["Sag: {text}"]}
    made = harness.adapt(task, "new", "mopo", "both", settings=settings)
    shutil.rmtree("results/systems/new")
    run = harness.run(task, "both", settings={"system.pick": "seed1"})
    assert harness.show(run)[0].requests[-1].prompt == "Sag: 1000 NEIN"
    assert made.search.candidates[0].searched == {"exact_match": 1}
    with pytest.raises(UserError, match="Train first"):
        training.adapt(task, "both", "trained")


def test_what_cannot_be_rewritten_is_refused(task):
    with pytest.raises(UserError, match="no input text"):
        harness.adapt(
            "germeval_cues", "lexicon", "rewrite", "new", split="sample", settings={"shots": 0}
        )
    with pytest.raises(UserError, match="Unknown column 'answer'"):
        rewrite(task, column="Answer")
    for writer, cause in [
        ("planted:shouter", "cannot be trained"),
        (training.save_model("t5", "t5"), "encoder-decoder"),
    ]:
        with pytest.raises(UserError, match=cause):
            harness.adapt(task, "planted:picky", "rewrite_dpo", "new", settings={"writer": writer})
    assert planted.asked == []


@pytest.fixture
def picky_task():
    """With a writer that leans to A for texts in "x", and to B for those in "y"."""
    model, words = tiny.load(tiny.save(Path("unsure"), initializer_range=0.05))
    optimiser = torch.optim.Adam(model.parameters(), 0.01)
    for number in range(0, 1200, 12):
        rows = [
            f"{request_for('Los.', f'{number} {kind}').prompt} {answer}</s>"
            for kind, answers in [("x", "AAABB"), ("y", "AABBB")]
            for answer in answers
        ]
        ids = torch.tensor(words(rows)["input_ids"])
        optimiser.zero_grad()
        model(ids, labels=ids.where(torch.arange(-ids.shape[1], 0) > -4, -100)).loss.backward()
        optimiser.step()
    model.save_pretrained("unsure")
    return planted.write_task("Frage: {text}", lambda n: (f"{n} {'xy'[n % 2]}", "ja"))


def train_by_dpo(task, name="new", model="planted:picky"):
    return harness.adapt(task, model, "rewrite_dpo", name, settings=DPO)


def rewrites_of(task, name, pick):
    run = harness.run(task, name, settings={"system.pick": pick})
    return [result.details["edited"]["text"] for result in harness.show(run)]


@pytest.mark.slow
def test_dpo_finds_the_preferred_rewrite_and_resumes(picky_task, monkeypatch):
    def killed_in_round_two(recipe, number):
        if number == 2:
            raise KeyboardInterrupt
        run_round(recipe, number)

    run_round = dpo.RewriteDpo.run_round
    with monkeypatch.context() as patch:
        patch.setattr(dpo.RewriteDpo, "run_round", killed_in_round_two)
        with pytest.raises(KeyboardInterrupt):
            train_by_dpo(picky_task)
    [first] = Path("results").rglob("checkpoints/round1-*/checkpoint-12/adapter_model.safetensors")
    written = first.read_bytes()
    made = train_by_dpo(picky_task)
    assert Path("results/systems/new/round1/all", first.name).read_bytes() == written
    assert rewrites_of(picky_task, "new", "prompted").count("A") == 20
    assert rewrites_of(picky_task, "new", made.search.kept).count("A") == 40
    assert made.search.gain["exact_match"].verdict == "better"
    assert made.curves["round1"].points[1].loss == pytest.approx(0.75, abs=0.1)


@pytest.mark.slow
def test_without_training_dpo_finds_nothing_and_a_round_without_pairs_is_skipped(
    picky_task, monkeypatch
):
    indifferent = train_by_dpo(picky_task, "other", "planted:hard_of_hearing")
    assert (indifferent.counts["rounds_without_pairs"], indifferent.cost.steps) == (2, 0)
    monkeypatch.setattr(dpo, "preferences", lambda rounds: [])
    assert rewrites_of(picky_task, "new", train_by_dpo(picky_task).search.kept).count("A") == 20


def test_the_verdict_decides_a_pair_and_else_its_probability():
    first = {name: Version(name, 0, 0.4) for name in "abcd"}
    second = {
        "a": Version("right", 1, 0.35),
        "b": Version("less sure", 0, 0.3),
        "c": Version("as good", 0, 0.4),
        "d": Version("d", 0, 0.4),
    }
    expected = [("a", "right", "a"), ("b", "b", "less sure")]
    assert (
        list(preferences([first, second])) == list(preferences([first, second, second])) == expected
    )


def test_no_example_is_its_own_shot_in_a_search_or_after_an_edit(task):
    made = rewrite(task, "planted:cribber", shots=32)
    assert {one.held_out["exact_match"].value for one in made.search.candidates} == {0}
    answered = [request for request in planted.asked if not request.stage]
    shots = {asked for request in answered for asked, _ in request.history}
    assert (len(shots), shots & {request.prompt for request in answered}) == (32, set())
    run = harness.run(task, "new", split="train", settings={"system.pick": "prompted"})
    assert run.metrics["exact_match"].value == 0


def test_a_system_runs_with_all_the_settings_that_it_was_tried_with(task):
    rewrite(task, stop="i", seed=3, shots=1)
    run = harness.run(task, "new")
    assert (run.settings["stop"], run.settings["seed"], run.settings["shots"]) == (["i"], 3, 1)


@pytest.mark.slow
def test_a_model_that_rewrites_for_itself_needs_no_parent_and_no_working_folder(task, monkeypatch):
    few = {"held_out_examples": 2, "max_tokens": 2}
    training.adapt(task, model := training.save_model(), "trained")
    made = harness.adapt(task, "trained", "rewrite", "new", settings=few)
    harness.adapt(task, model, "rewrite", "other", settings=few | {"writer": model})
    assert "The parent was adapted on 2 of them" in made.search.summary()
    shutil.rmtree("results/systems/trained")
    task = str(Path(task).resolve())
    monkeypatch.setenv("HARNESS_RESULTS", str(Path("results").resolve()))
    monkeypatch.chdir("model")
    runs = harness.run_all([task], ["new", "other"], limit=1, settings={"system.pick": "prompted"})
    assert [harness.show(run)[0].requests[0].stage for run in runs] == ["rewrite"] * 2
