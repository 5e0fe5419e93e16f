"""What raters made of each run, and how far they agree."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import comb
from statistics import fmean
from typing import NamedTuple

import numpy as np

import harness
from harness import Difference, Score, UserError, mean_of
from harness.analysis import Agreement, Answer, RunInfo, agreement, questions_of
from harness.stats import GroupTotals, estimate, holm, paired_difference
from harness.store import Rating, read_ratings
from harness.tasks import DOES_NOT_APPLY
from harness_leaderboard.queries.board import Benchmark, Board

FEW = 6
MEASURES = {"rating": mean_of("worth")}
NOT_SHOWN = Difference(0, None, None, 1.0, "undecided", None)


class Rated(NamedTuple):
    category: str
    info: RunInfo
    score: Score
    examples: int
    raters: int
    against_best: Difference | None
    """On the examples that were rated for both."""


@dataclass(frozen=True)
class Ratings:
    benchmark: Benchmark
    answers: list[Answer]
    groups: Mapping[str, str]
    """Each example's group."""

    def scores(self, board: Board) -> list[Rated]:
        """Each run's rating in each category, the best first."""
        answers: dict[str, dict[str, list[Answer]]] = defaultdict(lambda: defaultdict(list))
        for answer in self.answers:
            if answer.worth is not None:
                answers[answer.category][answer.rating.run].append(answer)
        return _corrected(
            [
                row
                for name in self._categories()
                for row in _category(board, name, answers[name], self.groups)
            ]
        )

    def agreement(self) -> list[Agreement]:
        return agreement(self.answers, self._categories())

    def _categories(self) -> list[str]:
        return list(dict.fromkeys(q.category for q in questions_of(self.benchmark.first)))


def ratings(board: Board) -> dict[str, Ratings]:
    """The ratings of each benchmark that has any, by its id."""
    of_benchmark: dict[str, list[Rating]] = defaultdict(list)
    try:
        for rating in read_ratings():
            if rating.run in board.runs:
                of_benchmark[board.runs[rating.run][0].id].append(rating)
        return {
            id: Ratings(benchmark, _answers(benchmark, stored), _groups(board, stored))
            for id, benchmark in board.benchmarks.items()
            if (stored := of_benchmark.get(id))
        }
    except UserError as error:
        board.problems.append(str(error))
        return {}


def _answers(benchmark: Benchmark, stored: Sequence[Rating]) -> list[Answer]:
    questions = {question.id: question for question in questions_of(benchmark.first)}
    return [
        Answer(rating, question.category, question.answers.get(rating.answer))
        for rating in stored
        if (question := questions.get(rating.question))
        and (rating.answer in question.answers or rating.answer == DOES_NOT_APPLY)
    ]


def _groups(board: Board, stored: Sequence[Rating]) -> dict[str, str]:
    """Each example's group, in the rated run that has the fewest groups."""
    runs = (board.runs[id][1].run for id in sorted({rating.run for rating in stored}))
    tallies = harness.Store().tallies(min(runs, key=lambda run: run.groups))
    return dict(zip(tallies.ids, tallies.groups, strict=True))


def _corrected(rated: Sequence[Rated]) -> list[Rated]:
    """Any run could have come out best, so the pairs that are not shown count as tests too."""
    shown = [row.against_best for row in rated if row.against_best]
    tested = Counter(row.category for row in rated if row.against_best)
    unshown = sum(comb(others, 2) for others in tested.values())
    in_turn = iter(holm([*shown, *[NOT_SHOWN] * unshown]))
    return [row._replace(against_best=row.against_best and next(in_turn)) for row in rated]


def _category(
    board: Board, category: str, of_run: dict[str, list[Answer]], groups: Mapping[str, str]
) -> list[Rated]:
    """An example counts once, however many raters it had."""
    worths: dict[str, dict[str, float]] = {}
    for run, answers in of_run.items():
        of_example = defaultdict(list)
        for answer in answers:
            of_example[answer.rating.example].append(answer.worth or 0.0)
        worths[run] = {example: fmean(values) for example, values in of_example.items()}
    # A run with hardly any ratings is not the one to test all others against.
    order = sorted(worths, key=lambda run: (len(worths[run]) < FEW, -fmean(worths[run].values())))

    def totals(own: dict[str, float], examples: Sequence[str]) -> GroupTotals:
        each = GroupTotals(["worth", "examples"], np.array([[own[id], 1] for id in examples]))
        return each.summed_by([groups.get(id, id) for id in examples])

    rated = []
    for run in order:
        own, best = worths[run], worths[order[0]]
        shared = [example for example in own if example in best] if run != order[0] else []
        against = shared and paired_difference(totals(own, shared), totals(best, shared), MEASURES)
        score = estimate(totals(own, list(own)), MEASURES)["rating"]
        raters = len({answer.rating.rater for answer in of_run[run]})
        info = board.runs[run][1]
        rated.append(
            Rated(category, info, score, len(own), raters, against["rating"] if against else None)
        )
    return rated
