"""A metric can ask a model, and the run says what that took."""

import pytest

import harness


@pytest.fixture
def judged(toys, monkeypatch):
    """The metric of `shout` has a second model put each output in capitals."""

    def tally(self, examples, predictions):
        judge = harness.open_model("upper:judge")
        replies = judge.replies([harness.Generate(p.output) for p in predictions])
        pairs = zip(examples, replies, strict=True)
        return [{"right": reply.text == example.gold, "examples": 1} for example, reply in pairs]

    monkeypatch.setattr(toys.Same, "tally", tally)


def test_its_cost_is_stored_apart_from_the_systems(toys, judged):
    run = harness.run("shout", "upper:a")
    [stored] = harness.Store().find(run.id)
    usage = stored.metric_usage["same"]
    assert (usage.requests, usage.prompt_tokens, usage.seconds) == (16, 32, 8)
    assert (stored.prompt_tokens, stored.model_seconds) == (48, 12)

    toys.asked.clear()
    assert harness.run("shout", "upper:a").metric_usage == run.metric_usage
    assert toys.asked == []


def test_a_budget_around_the_run_covers_it_too(judged):
    with harness.metering() as meter:
        harness.run("shout", "upper:a")
    assert meter.calls == 24 + 16
    with harness.metering(30), pytest.raises(harness.UserError, match="budget is spent after 24"):
        harness.run("shout", "upper:a")


def test_a_metric_that_asks_nothing_has_no_cost(toys):
    assert harness.run("shout", "upper:a").metric_usage == {}
