"""Runs on a table that has since gained or lost rows."""

from pathlib import Path

import pytest

import harness
from harness import UserError
from harness.analysis import disagreements
from support import json_lines, refusal
from support.board import append, edit, write_task


@pytest.fixture
def before(toys):
    return harness.run(write_task(), "knows:20")


def test_added_rows_are_named_and_shared_compares_the_others(before):
    append("t.csv", "30,a30\n31,a31\n")
    harness.run("t.toml", "knows:5")
    assert refusal("compare", "knows:20", "knows:5").endswith(
        "they differ in data (30 and 32 examples). --shared compares them on the 30 that both have."
    )
    [line] = json_lines("compare", "knows:20", "knows:5", "--shared")
    assert line["metrics"]["exact_match"]["difference"] == pytest.approx(15 / 30)


def test_rows_are_matched_by_their_content_where_their_numbers_have_moved(before):
    edit("t.csv", "q,a\n0,a0\n1,a1\n", "q,a\n50,a50\n")
    edit("t.csv", "7,a7\n", "7,b7\n")
    after = harness.run("t.toml", "knows:20")
    found = harness.compare(before, after, shared=True)
    assert (found.a.examples, found.b.groups, found.is_tied) == (27, 27, True)
    assert found.a.metrics["exact_match"].value == pytest.approx(17 / 27)
    assert not any(one.differs for one in disagreements(before, after, "exact_match"))


def test_a_repeated_row_is_matched_once(before):
    append("t.csv", "0,a0\n")
    assert harness.compare(harness.run("t.toml", "knows:5"), before, shared=True).a.examples == 30


def test_shared_cannot_help_with_other_metrics_other_rows_or_no_text(before):
    def refused(run):
        with pytest.raises(UserError) as raised:
            harness.compare(before.id, run.id, shared=True)
        return str(raised.value)

    append("t.csv", "30,a30\n")
    longer = harness.run("t.toml", "knows:5")
    harness.export_run(longer, "reference", text=False)
    Path(f"results/runs/{longer.id}.parquet").unlink()
    assert refused(longer).endswith("Without their text, the examples cannot be matched.")
    edit("t.csv", ",a", ",b")
    edit("t.csv", "q,b", "q,a")
    assert refused(harness.run("t.toml", "knows:5")).endswith(
        "in both, under the same column names."
    )
    append("t.toml", '\nmetrics = ["exact_match", "rouge"]')
    assert refused(harness.run("t.toml", "knows:5")).endswith("they differ in scoring (rouge).")
