"""Adapted systems against their parents, and runs of one model that differ in one thing."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from harness import Adaptation
from harness_leaderboard.queries.board import Benchmark, Board
from harness_leaderboard.queries.entrants import PICK, QUANTIZATION, Entrant, brief, varying
from harness_leaderboard.queries.findings import Match

LEVERS = {
    "model": "Train the model",
    "prompt": "Change the prompt",
    "data": "Adapt the data",
    "running": "Run it another way",
}


class Alone(NamedTuple):
    """A run of an adapted system whose parent has none on that benchmark."""

    benchmark: Benchmark
    entrant: Entrant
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
        for entrant in benchmark.entrants:
            if (made := entrant.adaptation) and not _parents_run(entrant, made, benchmark):
                yield Alone(benchmark, entrant, made)


def _adapted_in(benchmark: Benchmark) -> Iterator[Match]:
    for after in benchmark.entrants:
        if (made := after.adaptation) and (before := _parents_run(after, made, benchmark)):
            yield Match(benchmark, after, before, (made.name, made.parent), made.recipe)


def _parents_run(after: Entrant, made: Adaptation, benchmark: Benchmark) -> Entrant | None:
    """The newest of those whose command is most alike. So a parent keeps its default examples."""
    history = [one.created for one in after.adaptations[:-1]]
    search = after.adaptations[-2].search if history else None
    pick = str(made.asked["settings"].get(PICK, search.kept)) if search else None
    runs = (
        entrant
        for entrant in reversed(benchmark.entrants)
        if entrant.run.model == made.parent
        and [one.created for one in entrant.adaptations] == history
        and entrant.traits.get(PICK) == pick
    )

    def distance(before: Entrant) -> int:
        given = [
            {(key, e.traits.get(key)) for key in e.typed & {*e.traits} - {PICK}}
            for e in (after, before)
        ]
        return len(given[0] ^ given[1])

    return min(runs, key=distance, default=None)


def _changes_in(benchmark: Benchmark) -> Iterator[Match]:
    of_model: dict[object, list[Entrant]] = defaultdict(list)
    for entrant in benchmark.entrants:
        of_model[entrant.base, *(made.created for made in entrant.adaptations)].append(entrant)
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
