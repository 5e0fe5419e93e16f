"""Each monolingual model against its counterpart, where both were used in the same way."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from harness import ModelEntry
from harness.util import digest
from harness_leaderboard.queries import commands
from harness_leaderboard.queries.board import Benchmark, Board
from harness_leaderboard.queries.findings import Match
from harness_leaderboard.queries.run_info import RunInfo, recipe_text, varying

BACKEND_OF = {"nf4": "bnb4", "int8": "bnb8"}


class Gap(NamedTuple):
    """A run whose other side has not been run."""

    benchmark: Benchmark
    present: RunInfo
    lacking: str
    command: str | None
    """None where no command can quantise the other side in the same way."""


class Pairs(NamedTuple):
    matches: list[Match]
    gaps: list[Gap]


def languages(board: Board) -> list[str]:
    """Those of monolingual models that have a counterpart, the one with the most runs first."""
    runs = Counter(info.run.language for _, info in board.runs.values())
    known = {language for entry in _monolingual(board) for language in entry.languages}
    return sorted(known, key=lambda language: (-runs[language], language))


def pairs(board: Board, language: str) -> Pairs:
    found, monolingual = Pairs([], []), _monolingual(board)
    for benchmark in board.benchmarks.values():
        if benchmark.last.language != language:
            continue
        # Of runs that were treated alike, the newest stays.
        runs: dict[str, dict[object, RunInfo]] = defaultdict(dict)
        for info in benchmark.infos:
            runs[info.origin][_treatment(info)] = info
        keys = varying(benchmark.infos)
        for entry in monolingual:
            if language in entry.languages and entry.counterpart:
                ours, theirs = runs[entry.name], runs[entry.counterpart]
                ours = _with_predictions_placed(ours, theirs)
                theirs = _with_predictions_placed(theirs, ours)
                found.matches.extend(
                    Match(benchmark, a, b, (a.run.model, b.run.model), _setting(a, keys))
                    for a, b in ((ours[alike], theirs[alike]) for alike in ours if alike in theirs)
                )
                found.gaps.extend(_gaps(benchmark, ours, theirs, entry.counterpart))
                found.gaps.extend(_gaps(benchmark, theirs, ours, entry.name))
    return found


def _monolingual(board: Board) -> list[ModelEntry]:
    """The catalogue's, and those that only their runs still know."""
    stored = {e.base: e.base_entry for _, e in board.runs.values() if e.origin == e.run.model}
    entries = (stored | board.catalogue).values()
    return [
        entry for entry in entries if entry and entry.focus == "monolingual" and entry.counterpart
    ]


def _treatment(info: RunInfo) -> object:
    # The same search finds other prompts for each model.
    is_searched = any(made.lever == "prompt" for made in info.adaptations)
    traits = {
        key: value
        for key, value in info.traits.items()
        # An option that is unset may not have existed when the other side was run.
        if not key.startswith(commands.MODELS_OWN)
        and value != "null"
        and (key in info.typed or not is_searched)
    }
    adapted_stages = sorted(info.run.settings.get("model.adapters") or ())
    recipes = [(made.recipe, made.task, made.data, made.settings) for made in info.adaptations]
    return digest(traits, adapted_stages, recipes)


def _with_predictions_placed(
    own: dict[object, RunInfo], other: dict[object, RunInfo]
) -> dict[object, RunInfo]:
    """Scored predictions do not say how they were made, so they meet the other's plainest run."""
    free = [alike for alike in other if alike not in own]
    for alike, info in own.items():
        if info.backend == "predictions" and alike not in other and free:
            plainest = min(
                free, key=lambda key: (bool(other[key].quantization), len(other[key].typed))
            )
            return {plainest if key == alike else key: own[key] for key in own}
    return own


def _setting(info: RunInfo, keys: list[str]) -> str:
    recipes = map(recipe_text, info.adaptations)
    settings = info.name_among(keys).removeprefix(info.run.model).strip()
    return "; ".join(filter(None, [*recipes, settings]))


def _gaps(
    benchmark: Benchmark, present: dict[object, RunInfo], other: dict[object, RunInfo], name: str
) -> Iterator[Gap]:
    for info in (present[alike] for alike in present if alike not in other):
        backend = BACKEND_OF.get(info.quantization or "")
        model = f"{backend}:{name}" if backend else name
        if made := info.adaptations:
            start = model if made[0].parent != made[0].base else name
            lacking = f"{name} after {' and '.join(one.recipe for one in made)}"
            yield Gap(benchmark, info, lacking, commands.adapting_alike(info.run, made, start))
        elif info.quantization and not backend:
            yield Gap(benchmark, info, f"{name} in {info.quantization}", None)
        else:
            yield Gap(benchmark, info, model, commands.running_alike(info.run, model))
