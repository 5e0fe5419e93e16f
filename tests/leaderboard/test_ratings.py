"""The ratings here are made up, to test the arithmetic."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache
from pathlib import Path

import pytest

import harness
from harness import UserError
from harness.analysis.rater_agreement import krippendorffs_alpha
from harness.analysis.ratings import export_ratings, import_ratings
from harness.store import Rating, read_ratings, save_ratings
from harness.tasks import DOES_NOT_APPLY
from harness_leaderboard.queries.board import read_board
from harness_leaderboard.queries.rating_queue import in_order_for, items_of, runs_to_rate
from harness_leaderboard.queries.ratings import ratings
from harness_tasks.benchmarks.dialogue import metric
from support import cli, json_lines

loaded_once = cache(metric.language_identifier)


@pytest.fixture
def runs(toys, monkeypatch):
    monkeypatch.setattr(metric, "language_identifier", loaded_once)
    return list(harness.run_all(["dialogue_fr"], ["always:oui", "always:non"]))


def rate(rater, run, examples, **answers):
    save_ratings(
        Rating(rater=rater, run=run.id, example=f"casual-{n:02}", question=question, answer=answer)
        for n in examples
        for question, answer in answers.items()
    )


@pytest.mark.slow
def test_categories_intervals_and_agreement(runs):
    good, poor = runs
    rate("Ann", good, range(1, 9), turns="yes", roles="once", french=DOES_NOT_APPLY)
    rate("Bo", good, range(1, 5), turns="yes", roles="never")
    rate("Ann", poor, range(1, 13), turns="no", topic="partly")
    board = read_board()
    [found] = ratings(board).values()
    best, other, topic = found.scores(board)
    assert (best.category, best.info.run, best.examples, best.raters) == (
        "Interaction",
        good,
        8,
        2,
    )
    assert best.score.low < best.score.value == (0.875 + 0.75) / 2 < best.score.high
    assert (other.against_best.difference, other.against_best.verdict) == (-0.8125, "worse")
    assert (topic.category, topic.score.value, topic.against_best) == ("Relevance", 0.5, None)
    [agreement] = found.agreement()
    assert (agreement.category, agreement.answers, agreement.same) == ("Interaction", 8, 0.5)


def test_alpha_equals_krippendorffs_worked_example():
    """From Computing Krippendorff's Alpha-Reliability (2011): four raters, with gaps."""
    units = [
        "111",
        "2232",
        "3333",
        "3333",
        "2222",
        "1234",
        "4444",
        "1121",
        "2222",
        "555",
        "11",
        "3",
    ]
    assert krippendorffs_alpha([list(map(int, unit)) for unit in units]) == pytest.approx(
        0.849, abs=5e-4
    )
    assert krippendorffs_alpha([[1, 1], [1, 1]]) is krippendorffs_alpha([[1]]) is None


@pytest.mark.slow
def test_the_order_hides_the_model_and_is_kept(runs):
    items = items_of(runs_to_rate([]))
    for_ann, for_bo = in_order_for("ann", items), in_order_for("bo", items)
    assert for_ann == in_order_for("ann", items[::-1]) != for_bo
    assert [item.example for item in for_ann] == [item.example for item in for_bo]
    assert 25 < sum(item.run == runs[0].id for item in for_ann[::2]) < 55
    assert runs_to_rate(["always:non"]) == runs[1:]
    with pytest.raises(UserError, match="has no questions for raters"):
        runs_to_rate([harness.run("shout", "upper:a").id])


@pytest.mark.slow
def test_raters_at_the_same_time_lose_nothing(runs):
    def one_by_one(rater):
        for n in range(1, 11):
            rate(rater, runs[0], [n], turns="no")
            rate(f" {rater.upper()} ", runs[0], [n], turns="yes")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(one_by_one, "abcdef"))
    assert [rating.answer for rating in read_ratings()] == ["yes"] * 60


def test_a_live_answer_overrules_one_from_a_clock_that_is_ahead(runs):
    fields = {"rater": "a", "run": runs[0].id, "example": "casual-01", "question": "turns"}
    save_ratings([Rating(**fields, answer="yes", saved="2999-01-01T00:00:00Z")])
    save_ratings([Rating(**fields, answer="no")], overrule=True)
    assert [rating.answer for rating in read_ratings()] == ["no"]


def test_ratings_move_between_stores_and_the_later_answer_stays(runs, monkeypatch):
    rate("Zoé", runs[0], [1, 2], turns="no")
    assert cli("export", "ratings", "old.jsonl").returncode == 0
    rate("Zoé", runs[0], [1], turns="yes")
    here = read_ratings()
    export_ratings("new.jsonl")
    assert import_ratings("old.jsonl") == 0
    Path("typed.jsonl").write_text(
        Path("new.jsonl").read_text("utf-8").replace("yes", "Yes"), "utf-8"
    )
    assert import_ratings("typed.jsonl") == 0
    monkeypatch.setenv("HARNESS_RESULTS", "other")
    assert json_lines("import", "old.jsonl") == [{"ratings": 2}]
    assert [import_ratings("new.jsonl") for _ in range(2)] == [1, 0]
    assert read_ratings() == here


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"answer": "yess"}, "line 2: Unknown answer 'yess'. Did you mean 'yes'"),
        ({"question": "turn"}, "line 2: Unknown question"),
        ({"example": "casual-99"}, "line 2: Unknown example"),
        ({"rater": " "}, "line 2: rater"),
        ({"saved": "yesterday"}, "line 2: saved"),
        ({"ratings_format": 2}, "line 2: a rating has"),
    ],
)
def test_a_faulty_file_adds_nothing(runs, change, expected):
    row = {"ratings_format": 1, "rater": "a", "run": runs[0].id, "example": "casual-01"}
    row |= {"question": "turns", "answer": "yes", "saved": "2026-01-01T00:00:00Z"}
    Path("r.jsonl").write_text(f"{json.dumps(row)}\n{json.dumps(row | change)}")
    with pytest.raises(UserError, match=expected):
        import_ratings("r.jsonl")
    assert read_ratings() == []


def test_a_newer_format_is_named_and_left_alone(runs):
    rate("a", runs[0], [1], turns="no")
    with closing(sqlite3.connect("results/ratings.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(UserError, match="a newer version"):
        rate("a", runs[0], [2], turns="no")
    board = read_board()
    assert (ratings(board), len(board.problems)) == ({}, 1)


def test_the_best_of_several_is_corrected_for_every_pair(runs):
    third = harness.run("dialogue_fr", "always:bof")
    for run, answer in zip([*runs, third], ["yes", "no", "no"], strict=True):
        rate("Ann", run, range(1, 8), turns=answer)
    board = read_board()
    [found] = ratings(board).values()
    best, *others = found.scores(board)
    assert 0.5 < best.score.low < best.score.high == 1
    assert [row.against_best.p for row in others] == [3 / 2**6] * 2
