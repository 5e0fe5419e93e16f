"""Two runs' answers to the examples on which they differ most."""

from collections.abc import Sequence
from typing import NamedTuple

import harness
from harness import Explanation, Result, Run
from harness.analysis import Disagreement
from harness.tasks import Piece

Line = tuple[str, Sequence[Piece]]
# These stay beside the references, even where both runs wrote the same.
OUTPUTS = ("predicted", "continuation")


class Side(NamedTuple):
    result: Result
    score: float | None
    lines: list[Line]
    background: Sequence[tuple[str, str]]


class SideBySide(NamedTuple):
    id: str
    shared: list[Line]
    """What is the same for both, such as the question and the references."""
    a: Side
    b: Side

    def marks(self) -> list[str]:
        lines = [*self.shared, *self.a.lines, *self.b.lines]
        marks = (piece.mark for _, pieces in lines for piece in pieces if piece.mark)
        return [part for mark in marks for part in mark.split("+")]


def side_by_side(a: Run, b: Run, chosen: Sequence[Disagreement]) -> list[SideBySide]:
    of_a, of_b = (_explained(run, {found.id for found in chosen}) for run in (a, b))
    return [_joined(found, of_a[found.id], of_b[found.id]) for found in chosen]


def _explained(run: Run, ids: set[str]) -> dict[str, tuple[Result, Explanation]]:
    """The examples with these ids and the rest of their groups, which runs need not share."""
    tallies = harness.Store().tallies(run)
    groups = {group for id, group in zip(tallies.ids, tallies.groups, strict=True) if id in ids}
    return {result.id: (result, marks) for result, marks in harness.explain(run, groups)}


def _joined(
    found: Disagreement, a: tuple[Result, Explanation], b: tuple[Result, Explanation]
) -> SideBySide:
    shared = [line for line in a[1].lines if line in b[1].lines and line[0] not in OUTPUTS]

    def side(result: Result, marks: Explanation, score: float | None) -> Side:
        own = [line for line in marks.lines if line not in shared]
        return Side(result, score, own, marks.background)

    return SideBySide(found.id, shared, side(*a, found.a), side(*b, found.b))
