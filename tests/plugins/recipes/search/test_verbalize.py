import re
import shutil
from pathlib import Path

import pytest

import harness
from harness import UserError
from harness.store import known_models
from harness_plugins.recipes.search.verbalize import Verbalize
from support import planted, training

LABELS = '[labels]\npos = "eins"\nneg = "zwei"\n'


def weather(number):
    label, word = [("pos", "sonnig"), ("neg", "nass")][number % 2]
    return f"Tag {number} war {word} und {['lang', 'kurz', 'still'][number % 3]}", label


def verbalize(task, name="new", model="planted:copier", **settings):
    return harness.adapt(task, model, "verbalize", name, settings=settings)


def calls_announced(caplog):
    return int(re.findall(r"at most ([\d,]+) model calls", caplog.text)[-1].replace(",", ""))


@pytest.fixture
def task():
    return planted.write_task("{text} :", weather, LABELS)


@pytest.mark.slow
def test_it_finds_the_words_that_the_model_knows(task, caplog):
    made = verbalize(task, words=3)
    before, after = (harness.run(task, model) for model in ("planted:copier", "new"))
    assert (before.metrics["accuracy"].value, after.metrics["accuracy"].value) == (0.5, 1)
    assert after.settings["labels"]["pos"] == "sonnig"
    assert made.search.gain["accuracy"].verdict == "better"
    assert 0 < made.cost.calls <= calls_announced(caplog)
    assert harness.run(task, "new", settings={"system.pick": "start"}).metrics == before.metrics


def test_without_its_tries_it_keeps_the_start_and_says_so(task, monkeypatch):
    monkeypatch.setattr(Verbalize, "_try", lambda *_: None)
    made = verbalize(task)
    assert made.search.summary() == "Nothing beat the starting point in the search, so it is kept."
    assert harness.run(task, "new").metrics["accuracy"].value == 0.5


def test_the_held_out_examples_and_the_test_split_are_not_searched(task, monkeypatch):
    seen, finalists = [], Verbalize.finalists
    monkeypatch.setattr(
        Verbalize, "finalists", lambda it: (finalists(it), seen.extend(planted.asked))[0]
    )
    Path("test.csv").unlink()
    made = verbalize(task, words=3, calibrate=False)
    searched, later = ({r.prompt for r in some} for some in (seen, planted.asked[len(seen) :]))
    assert (len(searched), len(later)) == (
        made.search.search_examples,
        made.search.held_out_examples,
    )
    assert not searched & later


@pytest.mark.slow
def test_a_gain_that_held_out_examples_do_not_bear_out_is_not_kept(task, monkeypatch):
    def to_other_data(recipe):
        chosen = finalists(recipe)
        for example in recipe.held_out:
            example.input["text"] = f"Tag {example.id}"
        return chosen

    finalists = Verbalize.finalists
    monkeypatch.setattr(Verbalize, "finalists", to_other_data)
    search = verbalize(task, words=3).search
    assert (search.best != "start", search.kept) == (True, "start")
    assert search.summary().endswith("does not beat the starting point, which is kept.")


@pytest.mark.slow
@pytest.mark.parametrize("prompt", ["{text} :", "{label_list}? {text} :"])
@pytest.mark.parametrize("budget", [1100, 2000])
def test_a_budget_shortens_the_search(prompt, budget, caplog):
    made = verbalize(planted.write_task(prompt, weather, LABELS), budget=budget)
    assert len(planted.asked) <= made.cost.calls <= calls_announced(caplog) <= budget
    assert "the budget's" in caplog.text
    assert "stopped_by_the_budget" not in made.counts


def test_too_small_a_budget_is_refused_before_any_call(task):
    with pytest.raises(UserError, match=r"can take [\d,]+ model calls, and the budget is 100"):
        verbalize(task, budget=100)
    assert (planted.asked, "new" in known_models()) == ([], False)


@pytest.mark.slow
def test_an_interrupted_search_asks_nothing_twice_and_ends_the_same(task, monkeypatch):
    monkeypatch.setattr(planted.Planted, "fail_after", 400)
    with pytest.raises(KeyboardInterrupt):
        verbalize(task)
    monkeypatch.setattr(planted.Planted, "fail_after", None)
    planted.asked.clear()
    resumed, asked_again = verbalize(task), len(planted.asked)
    shutil.rmtree("cache")
    planted.asked.clear()
    whole = verbalize(task, "whole")
    assert (resumed.search, resumed.cost) == (whole.search, whole.cost)
    assert asked_again <= len(planted.asked) - 300


def test_the_users_words_are_tried_and_a_wrong_label_is_named(task):
    made = verbalize(task, words=1, **{"candidates.neg": "nass"})
    assert made.search.candidates[-1].task_settings == {"labels.neg": "nass"}
    with pytest.raises(UserError, match="Did you mean 'neg'"):
        verbalize(task, "other", **{"candidates.nge": "nass"})
    with pytest.raises(UserError, match="Unknown candidate of new 'best'"):
        harness.run(task, "new", settings={"system.pick": "best"})
    with pytest.raises(UserError, match="no label words"):
        verbalize(training.write_task(), "other")


@pytest.mark.slow
def test_a_trained_parent_is_copied_so_that_it_can_be_deleted(task):
    training.adapt(task, training.save_model(), "trained")
    before = harness.run(task, "trained", limit=4)
    verbalize(task, model="trained", words=1, search_examples=4, held_out_examples=4)
    shutil.rmtree("results/systems/trained")
    after = harness.run(task, "new", limit=4, settings={"system.pick": "start"})
    assert (after.identity, after.metrics) == (before.identity, before.metrics)


@pytest.mark.slow
def test_its_count_holds_where_a_shot_shows_only_a_late_label(caplog):
    labels = "[labels]\n" + "".join(f'{n} = "{n}"\n' for n in range(4))
    task = planted.write_task("{text} :", lambda n: (f"{n} ist {'abcd'[n % 4]}", n % 4), labels)
    for seed in range(4):
        made = verbalize(
            task, f"new{seed}", shots=1, seed=seed, search_examples=20, held_out_examples=4
        )
        assert made.cost.calls <= calls_announced(caplog)


def test_its_words_are_not_silently_dropped_on_another_task(task):
    verbalize(task, words=1)
    shutil.copy(task, "other.toml")
    with pytest.raises(UserError, match="has prompts for planted, and for no other task"):
        harness.run("other.toml", "new")
