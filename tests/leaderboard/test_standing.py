"""Runs that were replaced, or whose replies are mostly faulty."""

import pytest

import harness
from harness.analysis import questions_of
from harness.analysis.ratings import export_ratings, import_ratings
from harness.store import Rating, save_ratings
from harness_leaderboard.pages import pairs as pairs_page
from harness_leaderboard.pages import ranking as ranking_page
from harness_leaderboard.queries.board import read_board
from harness_leaderboard.queries.findings import findings
from harness_leaderboard.queries.helped import changes
from harness_leaderboard.queries.pairs import pairs
from harness_leaderboard.queries.ranking import Filters, ranking
from harness_leaderboard.queries.rating_queue import runs_to_rate
from harness_leaderboard.queries.ratings import ratings
from support.board import scored, write_task
from support.stored import changed


@pytest.mark.slow
@pytest.mark.parametrize("reason", ["cut_off", "unparsed", "empty", "filtered"])
def test_a_run_with_faulty_replies_has_no_rank_and_still_meets_the_others(toys, reason):
    task, words = write_task(), f"mostly {reason.replace('_', ' ')}"
    harness.adapt(task, "mono", "memorise", "learnt", settings={"more": 0})
    mono, *_ = harness.run_all([task], ["mono", "multi", "learnt"])
    changed(mono, unranked=[reason])
    board = read_board()
    [benchmark] = board.benchmarks.values()
    ranked = ranking(board, benchmark, Filters())
    places = ranked.places(board, 1)
    assert [(p.rank, benchmark.names[p.info.run.id], p.standing) for p in places] == [
        (1, "learnt", "best"),
        (2, "multi", "worse"),
        (None, f"mono (not ranked: {words})", "not ranked"),
    ]
    assert ranking_page._answer(ranked, places).endswith("other run with sound replies is worse.")
    helped, paired = findings(board, [*changes(board), *pairs(board, "de").matches])
    assert (helped.match.names, paired.match.names) == (("learnt", "mono"), ("mono", "multi"))
    assert all("mono is not ranked" in found.sentence for found in (helped, paired))
    assert "settle nothing" in pairs_page._answer([paired], "German", "")


def test_a_benchmark_has_the_language_and_headline_of_its_last_run(toys):
    task = write_task()
    mono, _ = harness.run_all([task], ["mono", "multi"])
    changed(mono, language="und", headline="other")
    board = read_board()
    [found] = findings(board, pairs(board, "de").matches)
    assert found.score == "exact_match"
    assert "is better in the one comparison" in pairs_page._answer([found], "German", "")


@pytest.mark.slow
def test_a_replaced_run_keeps_its_ratings_and_so_does_its_copy_without_text(monkeypatch):
    old, new = (scored("dialogue_fr", "m", {"casual-01": text}, partial=True) for text in "ab")
    question = questions_of(old)[0]
    answer = {"question": question.id, "answer": next(iter(question.answers))}
    save_ratings([Rating(rater="r", run=old.id, example="casual-01", **answer)])
    board = read_board()
    [rated] = ratings(board).values()
    assert [rated.benchmark.names[row.info.run.id] for row in rated.scores(board)] == [
        "m (replaced)"
    ]
    assert runs_to_rate([]) == runs_to_rate(["m"]) == [new]
    assert runs_to_rate([old.id]) == [old]
    export_ratings("ratings.jsonl")
    harness.export_runs("bare", text=False)
    monkeypatch.setenv("HARNESS_RESULTS", "theirs")
    harness.import_runs("bare")
    assert import_ratings("ratings.jsonl") == len(ratings(read_board())) == 1
