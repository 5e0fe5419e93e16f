"""Adapted systems against their parents, and runs of one model that differ in one thing."""

from collections.abc import Iterator
from typing import NamedTuple

from harness import Adaptation
from harness.analysis import PICK, QUANTIZATION, RunInfo, parent_run, sides, single_changes
from harness_leaderboard.queries.board import Benchmark, Board
from harness_leaderboard.queries.findings import Match

LEVERS = {
    "model": "Train the model",
    "prompt": "Change the prompt",
    "data": "Adapt the data",
    "running": "Run it another way",
}


class Alone(NamedTuple):
    """A run of an adapted system whose parent has none with its setup on that benchmark."""

    benchmark: Benchmark
    info: RunInfo
    made: Adaptation


def changes(board: Board, benchmark: str | None = None, change: str | None = None) -> list[Match]:
    """The comparisons that each show one change, sorted by lever."""
    chosen = board.benchmarks.values() if benchmark is None else [board.benchmark(benchmark)]
    matches = (match for one in chosen for match in (*_adapted_in(one), *_changes_in(one)))
    wanted = (match for match in matches if change in (None, match.topic))
    return sorted(wanted, key=lambda match: list(LEVERS).index(lever_of(match)))


def adaptation_in(match: Match) -> Adaptation | None:
    made = match.a.adaptation
    return made if made and made.parent == match.b.run.model else None


def lever_of(match: Match) -> str:
    if made := adaptation_in(match):
        return made.lever
    if match.topic == PICK and match.a.adaptation:
        return match.a.adaptation.lever
    return "running" if match.topic.startswith((QUANTIZATION, "model.")) else "prompt"


def without_parent(board: Board) -> Iterator[Alone]:
    for benchmark in board.benchmarks.values():
        for info in benchmark.infos:
            if (made := info.adaptation) and not parent_run(info, benchmark.infos):
                yield Alone(benchmark, info, made)


def _adapted_in(benchmark: Benchmark) -> Iterator[Match]:
    for after in benchmark.infos:
        if (made := after.adaptation) and (before := parent_run(after, benchmark.infos)):
            yield Match(benchmark, after, before, (made.name, made.parent), made.recipe)


def _changes_in(benchmark: Benchmark) -> Iterator[Match]:
    for after, before, aspect in single_changes(benchmark.infos):
        if aspect.name == QUANTIZATION:
            new, old = (info.quantization or "full precision" for info in (after, before))
        else:
            new, old = sides(after.starting_setup, before.starting_setup, aspect)
            old = "default" if aspect in before.setup.defaults else old
            new, old = f"{aspect.name}={new}", f"{aspect.name}={old}"
        yield Match(benchmark, after, before, (new, old), aspect.name)
