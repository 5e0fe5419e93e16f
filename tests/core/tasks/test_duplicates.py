import json
from pathlib import Path

import pytest

import harness
from harness import Example
from harness.tasks.duplicates import common_groups, merged_groups

# A alone is right on five rows, and B alone on one.
WRONG = {"a": {0}, "b": {1, 2, 3, 4, 5}}


def scored(name, copies, *, ids=False, group=None, prompt="{question}"):
    """A run on 20 rows that come `copies` times, each time with another note."""
    rows = [
        {"question": f"Frage {n % 20}", "answer": "ja", "note": f"Notiz {n}"}
        | ({"id": f"row-{n}"} if ids else {})
        | ({"source": group(n)} if group else {})
        for n in range(20 * copies)
    ]
    outputs = [
        {"id": row.get("id", str(n + 1)), "output": "nein" if n % 20 in WRONG[name] else "ja"}
        for n, row in enumerate(rows)
    ]
    for file, lines in {"test.jsonl": rows, "outputs.jsonl": outputs}.items():
        Path(file).write_text("".join(json.dumps(line) + "\n" for line in lines))
    Path("task.toml").write_text(
        f'data = "test.jsonl"\nprompt = "{prompt}"\ntarget = "answer"\nmetrics = "exact_match"\n'
        + ('group = "source"' if group else "")
    )
    return harness.score("task.toml", "outputs.jsonl", name=name)


def compared(a, b):
    return harness.compare(a, b).metrics["exact_match"]


def assert_alike(found, expected):
    assert vars(found) == pytest.approx(vars(expected))


@pytest.mark.slow
@pytest.mark.parametrize(
    "columns",
    [{}, {"ids": True}, {"group": str}, {"ids": True, "group": lambda n: f"text {n % 20}"}],
)
def test_the_same_rows_five_times_over_get_the_same_verdict(columns):
    once, five_times = ([scored(name, n, **columns) for name in "ab"] for n in (1, 5))
    assert five_times[0].groups == 20
    assert_alike(five_times[0].metrics["exact_match"], once[0].metrics["exact_match"])
    assert_alike(compared(*five_times), compared(*once))
    assert compared(*five_times).verdict == "undecided"


@pytest.mark.parametrize(("size", "groups"), [(2, 10), (3, 7), (20, 1)])
def test_groups_of_several_rows_that_repeat_are_no_more_evidence(size, groups):
    a, b = (scored(name, 5, group=lambda n: str(n // size)) for name in "ab")
    assert (a.groups, compared(a, b).verdict) == (groups, "undecided")


def test_runs_with_other_groups_are_compared_on_the_coarser_ones():
    a, b = scored("a", 5), scored("b", 5, prompt="{question} {note}")
    assert (a.groups, b.groups) == (20, 100)
    assert_alike(compared(a, b), compared(a, scored("b", 5)))
    assert compared(b, a).p == compared(a, b).p
    assert compared(b, a).low == pytest.approx(-compared(a, b).high)


def test_common_groups_join_what_any_grouping_joins():
    assert common_groups(list("aabbcd"), list("011234")) == list("aaaacd")
    assert common_groups(list("abcde"), list("01234"), list("xyxzy")) == list("abadb")


def test_a_few_shared_inputs_do_not_join_groups(toys):
    said = {"thanks": "T", "first": "abcT", "second": "defT", "third": "ghT", "again": "abcx"}
    examples = [Example(f"{g}{text}", text, "", g) for g, texts in said.items() for text in texts]
    task = toys.Shout(toys.ShoutOptions(), "test")
    merged = dict(zip((e.group for e in examples), merged_groups(task, examples), strict=True))
    assert merged == {group: group for group in said} | {"thanks": "first", "again": "first"}
