import pytest

import harness
from harness import UserError


def test_a_verdict_is_a_sentence_and_runs_are_found_by_name_or_id(toys):
    good, _ = harness.run("shout", "upper:a"), harness.run("shout", "always:x")
    comparison = harness.compare("always:x", good.id[:6])
    assert comparison.metrics["accuracy"].difference == -1
    assert comparison.summary() == "always:x is worse than upper:a in accuracy, by 1.0000."


@pytest.mark.slow
def test_undecided_says_why(toys):
    def summary(a, b, **how):
        return harness.compare(*(harness.run("shout", m, **how) for m in (a, b))).summary()

    assert "true difference below about 0.45 needs more" in summary("always:TÜR0", "always:x")
    assert "at least 6 groups, and these runs have 4 examples in 2 groups. Neither" in summary(
        "upper:a", "always:x", limit=4
    )
    assert "the same accuracy throughout" in summary("upper:a", "upper:b")


def test_only_runs_on_the_same_examples_are_compared(toys):
    full = harness.run("shout", "upper:a")
    with pytest.raises(UserError, match=r"different examples \(16 and 4\)"):
        harness.compare(full, harness.run("shout", "upper:a", limit=4))
    with pytest.raises(UserError, match=r"differ in task \(shout and choose\)"):
        harness.compare(full, harness.run("choose", "upper:a"))


def test_a_name_that_several_runs_have_lists_them(toys):
    ids = [harness.run(task, "upper:a").id for task in ("shout", "choose")]
    with pytest.raises(UserError, match=f"{ids[0]}.*{ids[1]}"):
        harness.show("upper:a")
    assert harness.compare("upper:a", harness.run("choose", "upper:b")).a.id == ids[1]


def test_shared_compares_and_scores_the_examples_that_both_have(toys):
    full, limited = harness.run("shout", "always:TÜR0"), harness.run("shout", "upper:a", limit=4)
    comparison = harness.compare(full, limited, shared=True)
    assert (comparison.a.examples, comparison.a.metrics["accuracy"].value) == (4, 0.25)
    assert comparison.metrics["accuracy"].difference == -0.75
