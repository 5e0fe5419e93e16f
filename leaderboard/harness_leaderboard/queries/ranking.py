"""The runs of one benchmark in order, and which cannot be told from the best."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import harness
from harness import Score, UserError, unknown
from harness.analysis import RunInfo, measures_of
from harness_leaderboard.queries.board import Benchmark, Board
from harness_leaderboard.queries.findings import Finding, Match, findings, page_of

SIZES = {"small": (0, 1e9), "medium": (1e9, 1e10), "large": (1e10, math.inf)}
BEST, TIED, WORSE, UNTESTED = "best", "too close to tell", "worse", "not tested"
NOT_RANKED = "not ranked"


class Filters(harness.Options):
    score: str | None = None
    focus: Literal["monolingual", "multilingual", "other language", "unknown"] | None = None
    size: Literal["small", "medium", "large"] | None = None
    backend: str | None = None

    def admit(self, info: RunInfo) -> bool:
        least, most = SIZES[self.size] if self.size else (-math.inf, math.inf)
        is_sized = least <= (info.size or -1) < most
        return (
            is_sized
            and self.focus in (None, info.focus)
            and self.backend in (None, info.run.backend)
        )


class Place(NamedTuple):
    rank: int | None
    info: RunInfo
    score: Score
    standing: str


@dataclass(frozen=True)
class Ranking:
    benchmark: Benchmark
    score: str
    higher_is_better: bool | None
    """None where the runs have no order: the score has no direction, or no common unit."""
    infos: list[RunInfo]
    """The best first, and last those whose replies are mostly faulty."""

    @property
    def sound(self) -> list[RunInfo]:
        return [info for info in self.infos if not info.fault]

    def value(self, info: RunInfo) -> float:
        return info.run.metrics[self.score].value

    def places(self, board: Board, page: int) -> list[Place]:
        shown = page_of(self.infos, page)
        standings = self._standings(board, shown) if self.higher_is_better is not None else {}
        is_ranked = not self.benchmark.kept_apart and self.higher_is_better is not None
        values = [self.value(info) for info in self.sound]
        return [
            Place(
                values.index(self.value(info)) + 1 if is_ranked and not info.fault else None,
                info,
                info.run.metrics[self.score],
                NOT_RANKED if info.fault else standings.get(info, UNTESTED),
            )
            for info in shown
        ]

    def _standings(self, board: Board, shown: Sequence[RunInfo]) -> dict[RunInfo, str]:
        if not (shown := [info for info in shown if not info.fault]):
            return {}
        best = self.infos[0]
        matches = [Match(self.benchmark, e, best, ("", "")) for e in shown if e is not best]
        tested = {f.match.a: _standing(f) for f in findings(board, matches, self.score)}
        return {best: BEST} | tested


def ranking(board: Board, benchmark: Benchmark, filters: Filters) -> Ranking:
    score = filters.score or next(iter(benchmark.scores), "")
    if filters.score and score not in benchmark.scores:
        raise unknown("score", score, benchmark.scores)
    infos = [e for e in benchmark.infos if score in e.run.metrics and filters.admit(e)]
    direction = _direction(board, benchmark, score)
    sign = 1 if direction is False else -1
    infos.sort(key=lambda e: (bool(e.fault), sign * e.run.metrics[score].value))
    return Ranking(benchmark, score, direction, infos)


def precision_and_recall(ranked: Ranking) -> tuple[str, str] | None:
    """The two scores behind an F1, where the benchmark has them."""
    stem = ranked.score.rpartition("_")[0]
    names = f"{stem}_precision", f"{stem}_recall"
    return names if set(names) <= set(ranked.benchmark.scores) else None


def _direction(board: Board, benchmark: Benchmark, score: str) -> bool | None:
    try:
        measure = measures_of(benchmark.last).get(score)
    except UserError as error:
        board.problems.append(str(error))
        return None
    return None if measure is None or measure.per else measure.higher_is_better


def _standing(finding: Finding) -> str:
    difference = finding.comparison.headline
    if difference is None or not finding.comparison.is_testable:
        return UNTESTED
    return WORSE if difference.verdict == "worse" else TIED
