import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness import Reply, UserError


def test_all_examples_advance_in_step_and_get_their_own_replies(toys):
    run = harness.run("shout", "upper:a")
    assert [{request.stage for request in batch} for batch in toys.asked] == [{"first"}, {"second"}]
    assert [len(batch) for batch in toys.asked] == [16, 8]
    assert run.metrics["accuracy"].value == 1
    assert [call.prompt for call in harness.show(run)[1].requests] == ["tür1", "TÜR1"]


def test_log_probabilities_reach_the_task_and_the_record(toys):
    run = harness.run("choose", "upper:a")
    assert run.metrics["accuracy"].value == 1
    calls = harness.show(run)[0].requests
    assert [(call.reply, call.log_probability) for call in calls] == [("tür0", -2), ("TÜR0", -1)]
    assert run.counts["empty"] == 0


def test_equal_requests_are_asked_once(toys):
    harness.run("shout", "always:x")
    assert [len(batch) for batch in toys.asked] == [16, 1]


def test_a_repeated_run_asks_nothing_and_is_the_same_run(toys):
    first = harness.run("shout", "upper:a")
    toys.asked.clear()
    assert harness.run("shout", "upper:a") == first
    assert toys.asked == []
    assert len(harness.list("runs")) == 1


@pytest.mark.parametrize(("model", "settings"), [("upper:b", {}), ("upper:a", {"suffix": "!"})])
def test_another_model_or_prompt_gets_no_old_reply(toys, model, settings):
    first = harness.run("shout", "upper:a")
    toys.asked.clear()
    assert harness.run("shout", model, settings=settings).id != first.id
    assert len(toys.asked[0]) == 16


def test_a_failed_run_stores_nothing_and_resumes_with_its_full_cost(toys, monkeypatch):
    monkeypatch.setattr(toys.Upper, "fail_after", 5)
    with pytest.raises(UserError, match="went away"):
        harness.run("shout", "upper:a")
    assert harness.list("runs") == []
    monkeypatch.setattr(toys.Upper, "fail_after", None)
    run = harness.run("shout", "upper:a")
    assert [len(batch) for batch in toys.asked] == [16, 11, 8]
    assert (run.prompt_tokens, run.model_seconds) == (48, 12)


def test_a_blank_answer_scores_zero_and_is_counted(toys):
    run = harness.run("shout", "always: ")
    assert (run.examples, run.metrics["accuracy"].value, run.counts["empty"]) == (16, 0, 24)


def test_only_the_answer_is_scored_and_the_raw_reply_is_kept(toys):
    result = harness.show(harness.run("shout", r"always:<think>a\nb</think>\n\nTÜR0\nmore"))[0]
    assert result.output == "TÜR0"
    assert result.requests[0].reply == "<think>a\nb</think>\n\nTÜR0\nmore"


def test_unfinished_reasoning_is_no_answer():
    assert Reply(" <think>TÜR0").text == ""


@given(st.text("ab \n"), st.lists(st.text("ab\n", min_size=1, max_size=2), max_size=3))
def test_an_answer_ends_before_every_stop_string(raw, stop):
    text = Reply(raw, tuple(stop)).text
    assert raw.lstrip().startswith(text)
    assert not any(string in text for string in stop)
    assert text == Reply(raw, tuple(reversed(stop))).text


def test_only_complete_runs_are_ranked(toys):
    limited, full = harness.run("shout", "upper:a", limit=4), harness.run("shout", "upper:a")
    assert (limited.examples, limited.unranked, full.ranked) == (4, ("limited",), True)
    assert harness.run("shout", "upper:a", limit=99) == full


def test_every_model_is_checked_before_the_first_one_runs(toys):
    with pytest.raises(UserError, match="lexicon finds cues only"):
        next(harness.run_all(["shout"], ["upper:a", "lexicon"]))
    assert toys.asked == []


def test_a_damaged_cache_is_named(toys, tmp_path):
    harness.run("shout", "upper:a")
    (tmp_path / "cache/replies-v1.sqlite").write_text("not a database" * 99)
    with pytest.raises(UserError, match=r"replies-v1\.sqlite.*Delete it"):
        harness.run("shout", "upper:a")
