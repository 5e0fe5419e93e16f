import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness import UserError
from harness_plugins.recipes.search.filter.policy import Reinforce
from harness_plugins.recipes.search.npmi import npmi_by_word
from support import planted, tiny

LABELS = '[labels]\nhoch = "hoch"\ntief = "tief"\n'


def author(number):
    """The fruit gives the label away, but only the hint is of use to the model."""
    posts = [f"Hinweis Hinweis {number}", ("Apfel", "Birne")[number % 2], "Guten Tag", "Bis bald"]
    random.Random(number).shuffle(posts)
    return "\n".join(posts), ("hoch", "tief")[number % 2]


@pytest.fixture
def task():
    tiny.save_encoder(Path("encoder"))
    return planted.write_task("{text}", author, LABELS)


def learn(task, **settings):
    settings = {"encoder": "encoder", "keep": 1, "epochs": 30, "held_out_examples": 400} | settings
    return harness.adapt(task, "planted:hint_reader", "relevance_filter", "new", settings=settings)


def shown(run):
    return [result.details["edited"]["text"].split()[0] for result in harness.show(run)]


@pytest.mark.slow
def test_it_finds_the_one_informative_post_where_its_baselines_do_not(task):
    made = learn(task)
    picks = [{"system.pick": name} for name in ("start", "random", "npmi")]
    everything, at_random, by_npmi, learned = harness.run_all(
        [task], ["new"], settings=[*picks, {}]
    )
    assert (set(shown(learned)), set(shown(by_npmi))) == ({"Hinweis"}, {"Apfel", "Birne"})
    assert learned.metrics["accuracy"].value == 1
    for other in (everything, at_random, by_npmi):
        assert harness.compare(learned, other).headline.verdict == "better"
    assert (learned.counts["posts_dropped"], learned.prompt_tokens) == (120, 120)
    tokens = {one.name: one.held_out_tokens for one in made.search.candidates}
    assert tokens["npmi"] < tokens["learned"] < tokens["start"]


@pytest.mark.slow
def test_without_reinforce_it_does_not(task, monkeypatch):
    monkeypatch.setattr(Reinforce, "learn", lambda *_: None)
    assert learn(task, epochs=2).search.kept == "start"
    assert "Hinweis" not in shown(harness.run(task, "new", settings={"system.pick": "learned"}))


def test_a_task_with_nothing_to_drop_is_refused(task):
    with pytest.raises(UserError, match="No 'text' has more than 4 lines"):
        learn(task, keep=4)
    with pytest.raises(UserError, match="takes a task with labels"):
        learn(planted.write_task("{text}", author))


@given(
    st.lists(st.tuples(st.sampled_from(["a", "b", "a b", ""]), st.sampled_from("xyz")), min_size=1)
)
def test_npmi_is_positive_just_where_a_word_makes_a_label_likelier(rows):
    for word, by_label in npmi_by_word(*zip(*rows, strict=True)).items():
        with_word = [label for text, label in rows if word in text]
        for label, npmi in by_label.items():
            lift = with_word.count(label) / len(with_word) - sum(r[1] == label for r in rows) / len(
                rows
            )
            assert -1 <= npmi <= 1
            assert (npmi > 1e-9) == (lift > 1e-9)
