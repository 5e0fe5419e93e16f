from dataclasses import replace

import pytest

import harness
from harness import Candidate, Example, Generate, Prediction
from harness.recipes.request import AdaptRequest


@pytest.fixture
def learning(toys, monkeypatch):
    """`shout` and `choose` answer with whether the model has learnt them."""

    def solve(self, word, toolkit):
        yield [Generate("1")]
        return Prediction(str(toolkit.is_trained))

    for task in (toys.Shout, toys.Choose):
        monkeypatch.setattr(task, "solve", solve)
    training = [Example("0", "tor", "TOR", group="0")]
    monkeypatch.setattr(toys.Shout, "training_examples", lambda self: training, raising=False)
    return toys


def told(task, model):
    return harness.show(harness.run(task, model))[0].output


def test_a_task_is_told_whether_the_model_has_learnt_its_answers(learning, monkeypatch):
    harness.adapt("shout", "knows:1", "memorise", "well-read")
    make = learning.Memorise.make
    monkeypatch.setattr(
        learning.Memorise, "make", lambda *a: replace(make(*a), task_settings={"suffix": "!"})
    )
    harness.adapt("shout", "knows:1", "memorise", "taught")
    assert (told("shout", "knows:1"), told("shout", "well-read")) == ("False", "False")
    assert (told("shout", "taught"), told("choose", "taught")) == ("True", "False")
    tryout = AdaptRequest("shout", "taught", "memorise", None, {}).job.open_tryout()
    tried = tryout.predict(Candidate(name=""), tryout.examples, ".")
    assert tried.predictions[0].output == "True"
    assert tryout.client.toolkit().is_trained
