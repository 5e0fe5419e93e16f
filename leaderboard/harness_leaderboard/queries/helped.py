"""Runs of one model that differ in one thing."""

from collections import defaultdict
from collections.abc import Iterator

from harness_leaderboard.queries.board import Benchmark, Board
from harness_leaderboard.queries.entrants import QUANTIZATION, Entrant, brief, varying
from harness_leaderboard.queries.findings import Match


def changes(board: Board, benchmark: str | None = None, change: str | None = None) -> list[Match]:
    """Each value of a setting against the default, or else against the one that was run first."""
    chosen = board.benchmarks.values() if benchmark is None else [board.benchmark(benchmark)]
    matches = (match for one in chosen for match in _changes_in(one))
    return [match for match in matches if change in (None, match.topic)]


def _changes_in(benchmark: Benchmark) -> Iterator[Match]:
    of_model: dict[str, list[Entrant]] = defaultdict(list)
    for entrant in benchmark.entrants:
        of_model[entrant.base].append(entrant)
    for entrants in of_model.values():
        keys = varying(entrants)
        for key in keys:
            alike: dict[object, dict[str | None, Entrant]] = defaultdict(dict)
            for entrant in entrants:
                # Another backend is part of a change only if that is the quantisation.
                backend = None if key == QUANTIZATION else entrant.backend
                others = tuple(entrant.traits.get(other) for other in keys if other != key)
                alike[backend, others][entrant.traits.get(key)] = entrant
            for by_value in alike.values():
                before, *afters = sorted(by_value.values(), key=lambda e: _is_chosen(e, key))
                for after in afters:
                    names = _value(after, key), _value(before, key)
                    yield Match(benchmark, after, before, names, key)


def _is_chosen(entrant: Entrant, key: str) -> bool:
    return key in entrant.typed or (key == QUANTIZATION and key in entrant.traits)


def _value(entrant: Entrant, key: str) -> str:
    if key == QUANTIZATION:
        return entrant.quantization or "full precision"
    return f"{key}={brief(entrant.traits.get(key, 'default'))}"
