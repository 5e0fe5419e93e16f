"""Differences between runs, a page of them at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import harness
from harness import Comparison, UserError
from harness.analysis import RunInfo, corrected, measures_of
from harness_leaderboard.queries.board import Benchmark, Board

PAGE_SIZE = 20

T = TypeVar("T")


class Match(NamedTuple):
    """Two runs to compare, with what to call them."""

    benchmark: Benchmark
    a: RunInfo
    b: RunInfo
    names: tuple[str, str]
    topic: str = ""

    @property
    def is_ranked(self) -> bool:
        return self.a.run.ranked and self.b.run.ranked


@dataclass(frozen=True)
class Finding:
    match: Match
    comparison: Comparison
    higher_is_better: bool | None

    @property
    def score(self) -> str:
        return self.comparison.a.headline

    @property
    def sentence(self) -> str:
        return self.comparison.summary(self.match.names)


def page_count(items: Sequence[object]) -> int:
    return max(1, math.ceil(len(items) / PAGE_SIZE))


def page_of(items: Sequence[T], number: int) -> Sequence[T]:
    return items[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]


def findings(board: Board, matches: Sequence[Match], score: str | None = None) -> list[Finding]:
    """Compares the runs on `score` or the headline, corrected by Holm's method."""
    found = []
    for match in matches:
        a, b = match.a.run, match.b.run
        try:
            comparison = harness.compare(a, b, only=score or match.benchmark.last.headline)
            measure = measures_of(a).get(comparison.a.headline)
        except UserError as error:
            board.problems.append(f"{a.id} and {b.id} are not compared. {error}")
        else:
            found.append(Finding(match, comparison, measure.higher_is_better if measure else None))
    # Unranked runs are corrected apart, so that they cost the ranked ones no verdict.
    families = {
        ranked: iter(corrected([f.comparison for f in found if f.match.is_ranked == ranked]))
        for ranked in (True, False)
    }
    return [replace(f, comparison=next(families[f.match.is_ranked])) for f in found]


def all_findings(board: Board, matches: Sequence[Match]) -> list[Finding]:
    """The findings of all pages, each with the verdict that its page shows."""
    pages = (page_of(matches, number + 1) for number in range(page_count(matches)))
    return [finding for page in pages for finding in findings(board, page)]
