import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness import UserError
from harness_plugins.recipes.search.mopo import selection
from support import planted, training

FRONT = {(alpha / 4, 1 - alpha / 4) for alpha in range(5)}
SMALL = {"search_examples": 2, "held_out_examples": 6, "writer": "planted:mutator"}


@pytest.fixture
def task():
    rows = lambda number: (number, "-")  # noqa: E731
    return planted.write_task("one two three four {text}", rows, 'metrics = "two_sides"')


def mopo(task, name="new", **settings):
    both = {"objectives": ["alpha", "beta"], "generations": 25}
    return harness.adapt(task, "planted:mirror", "mopo", name, settings=SMALL | both | settings)


def front_of(made):
    on_front = [one for one in made.search.candidates if one.on_front and one.held_out]
    return {tuple(score.value for score in one.held_out.values()): one for one in on_front}


@pytest.mark.slow
def test_it_finds_the_pareto_front_and_any_prompt_on_it_can_be_run(task):
    made = mopo(task)
    assert front_of(made).keys() == FRONT
    for (alpha, beta), candidate in front_of(made).items():
        run = harness.run(task, "new", settings={"system.pick": candidate.name})
        assert (run.metrics["alpha"].value, run.metrics["beta"].value) == (alpha, beta)
    assert made.counts.keys() >= {"lost_placeholder", "empty_rewrite", "repeated_prompt"}
    known = set()
    for candidate in made.search.candidates:
        assert "{text}" in candidate.task_settings["prompt"]
        assert set(candidate.parents) <= known
        assert bool(candidate.parents) == bool(known)
        known.add(candidate.name)
    origins = {candidate.origin.partition(":")[0] for candidate in made.search.candidates}
    assert origins == {"seed", "combine", "paraphrase", "add", "drop", "replace"}


def test_without_selection_it_does_not(task, monkeypatch):
    monkeypatch.setattr(selection, "survivors", lambda *_: [0])
    assert not front_of(mopo(task)).keys() & FRONT


@pytest.mark.slow
def test_instructions_evolve_and_are_judged_by_their_offspring(task):
    made = mopo(task, generations=6)
    layer = json.loads(Path("results/systems/new/instructions.json").read_text())["instructions"]
    later = [one for one in layer if one["parent"] and one["survivors"]]
    assert any(later[0]["text"] in candidate.origin for candidate in made.search.candidates)
    assert all(one["survivors"] <= one["offspring"] for one in layer)


@pytest.mark.slow
def test_with_one_objective_it_is_a_plain_optimiser(task):
    mopo(task, objectives="beta")
    assert harness.run(task, "new").metrics["beta"].value == 1


@pytest.mark.parametrize(
    ("task_name", "setting"),
    [("germeval_roles", "role_instruction"), ("fredsum_qr", "instruction")],
)
def test_it_rewords_the_instruction_of_a_built_in_task(task_name, setting, tiny_bertscore):
    own = tiny_bertscore if task_name == "fredsum_qr" else {"shots": 0}
    settings = SMALL | own | {"generations": 1, "offspring": 3, "held_out_examples": 2}
    made = harness.adapt(
        task_name, "planted:mirror", "mopo", "new", split="sample", settings=settings
    )
    child = made.search.candidates[-1]
    run = harness.run(task_name, "new", split="sample", settings=own | {"system.pick": child.name})
    prompts = [call.prompt for result in harness.show(run) for call in result.requests]
    assert child.parents
    assert all(child.task_settings[setting] in prompt for prompt in prompts)
    assert run.settings.get("context") != "communities"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"seeds": ["no data"]}, r"must have the prompt's placeholders: \{text\}"),
        ({"objectives": "alpah"}, "Did you mean 'alpha'"),
        ({"setting": "stop"}, "Unknown setting 'stop'"),
    ],
)
def test_bad_settings_are_refused_before_any_call(task, settings, message):
    with pytest.raises(UserError, match=message):
        mopo(task, **settings)
    assert planted.asked == []


@pytest.mark.slow
def test_a_real_model_can_write_its_own_prompts():
    settings = {"generations": 1, "offspring": 3, "search_examples": 2, "held_out_examples": 2}
    made = harness.adapt(
        training.write_task(), training.save_model(), "mopo", "new", settings=settings
    )
    assert sum(made.counts.values()) == 3


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3), min_size=1, max_size=20), st.integers(1, 8))
def test_survivors_hold_each_objectives_best_and_the_front_before_any_other(fitnesses, count):
    front = [
        at
        for at, own in enumerate(fitnesses)
        if not any(other != own and all(map(int.__ge__, other, own)) for other in fitnesses)
    ]
    chosen = selection.survivors(fitnesses, count, 0)
    assert selection.pareto_front(fitnesses) == front
    assert min(count, len(fitnesses)) <= len(set(chosen)) == len(chosen) <= max(count, 3)
    assert [max(fitnesses[at][i] for at in chosen) for i in range(3)] == list(
        map(max, zip(*fitnesses, strict=True))
    )
    assert set(chosen) <= set(front) or set(front) <= set(chosen)


def test_an_offspring_that_overruns_the_context_is_counted_and_skipped(task, toys):
    settings = SMALL | {"max_tokens": 1, "generations": 3}
    assert harness.adapt(task, "narrow:6", "mopo", "new", settings=settings).counts["too_long"] > 0
    with pytest.raises(UserError, match="overrun the context"):
        harness.adapt(task, "narrow:5", "mopo", "other", settings=settings)
