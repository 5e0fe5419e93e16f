"""A run with a stop rule goes through its examples in batches."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.evaluation.batches import growing_batches


@pytest.fixture
def numbers(toys):
    """A sorted file: `knows:150` gets its first half right. Groups are pairs of rows."""
    rows = "".join(f"{n},a{n},{n // 2}\n" for n in range(300))
    Path("test.csv").write_text(f"n,answer,pair\n{rows}")
    Path("t.toml").write_text(
        'data = "test.csv"\nprompt = "{n}"\ntarget = "answer"\ngroup = "pair"'
    )
    return "t.toml"


def test_a_run_that_stops_asks_no_more_and_is_a_fair_sample(toys, numbers):
    run = harness.run(numbers, "knows:150", until=lambda so_far: so_far.examples >= 90)
    assert [len(batch) for batch in toys.asked] == [32, 32, 32]
    assert (run.examples, run.groups, run.unranked) == (96, 48, ("partial",))
    score = run.metrics["exact_match"]
    assert score.low < 0.5 < score.high

    toys.asked.clear()
    assert harness.run(numbers, "knows:150").ranked
    assert [len(batch) for batch in toys.asked] == [300 - 96]


def test_a_run_that_never_stops_is_the_ordinary_run(numbers):
    sizes = []
    batched = harness.run(numbers, "knows:150", until=lambda run: sizes.append(run.examples))
    assert sizes == [32, 64, 96, 144, 216, 300]
    assert batched.prompt_tokens == 600
    assert harness.run(numbers, "knows:150") == batched
    assert len(harness.list("runs")) == 1


@given(st.lists(st.integers(0, 60).map(str), max_size=300))
def test_each_example_comes_once_and_with_its_whole_group(groups):
    batches = list(growing_batches(groups))
    assert sorted(at for batch in batches for at in batch) == list(range(len(groups)))
    assert sum(len({groups[at] for at in batch}) for batch in batches) == len(set(groups))
