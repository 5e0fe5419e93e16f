"""Adapted systems against their parents, and runs of one model that differ in one thing."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from harness import Adaptation
from harness_leaderboard.queries.board import Benchmark, Board
from harness_leaderboard.queries.findings import Match
from harness_leaderboard.queries.run_info import PICK, QUANTIZATION, RunInfo, brief, varying

LEVERS = {
    "model": "Train the model",
    "prompt": "Change the prompt",
    "data": "Adapt the data",
    "running": "Run it another way",
}


class Alone(NamedTuple):
    """A run of an adapted system whose parent has none on that benchmark."""

    benchmark: Benchmark
    info: RunInfo
    made: Adaptation


def changes(board: Board, benchmark: str | None = None, change: str | None = None) -> list[Match]:
    """By lever. A setting's value meets the default, or else the one that was run first."""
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
            if (made := info.adaptation) and not _parents_run(info, made, benchmark):
                yield Alone(benchmark, info, made)


def _adapted_in(benchmark: Benchmark) -> Iterator[Match]:
    for after in benchmark.infos:
        if (made := after.adaptation) and (before := _parents_run(after, made, benchmark)):
            yield Match(benchmark, after, before, (made.name, made.parent), made.recipe)


def _parents_run(after: RunInfo, made: Adaptation, benchmark: Benchmark) -> RunInfo | None:
    """The newest of those whose command is most alike. So a parent keeps its default examples."""
    history = [one.created for one in after.adaptations[:-1]]
    search = after.adaptations[-2].search if history else None
    pick = str(made.asked["settings"].get(PICK, search.kept)) if search else None
    runs = (
        info
        for info in reversed(benchmark.infos)
        if info.run.model == made.parent
        and [one.created for one in info.adaptations] == history
        and info.traits.get(PICK) == pick
    )

    def distance(before: RunInfo) -> int:
        given = [
            {(key, e.traits.get(key)) for key in e.typed & {*e.traits} - {PICK}}
            for e in (after, before)
        ]
        return len(given[0] ^ given[1])

    return min(runs, key=distance, default=None)


def _changes_in(benchmark: Benchmark) -> Iterator[Match]:
    of_model: dict[object, list[RunInfo]] = defaultdict(list)
    for info in benchmark.infos:
        of_model[info.base, *(made.created for made in info.adaptations)].append(info)
    for infos in of_model.values():
        keys = varying(infos)
        for key in keys:
            alike: dict[object, dict[str | None, RunInfo]] = defaultdict(dict)
            for info in infos:
                # Another backend is part of a change only if that is the quantisation.
                backend = None if key == QUANTIZATION else info.backend
                others = tuple(info.traits.get(other) for other in keys if other != key)
                alike[backend, others][info.traits.get(key)] = info
            for by_value in alike.values():
                before, *afters = sorted(by_value.values(), key=lambda e: _is_chosen(e, key))
                for after in afters:
                    names = _value(after, key), _value(before, key)
                    yield Match(benchmark, after, before, names, key)


def _is_chosen(info: RunInfo, key: str) -> bool:
    return key in info.typed or (key == QUANTIZATION and key in info.traits)


def _value(info: RunInfo, key: str) -> str:
    if key == QUANTIZATION:
        return info.quantization or "full precision"
    return f"{key}={brief(info.traits.get(key, 'default'))}"
