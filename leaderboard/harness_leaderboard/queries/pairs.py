"""Each monolingual model against its counterpart, where both were used in the same way."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from harness import ModelEntry
from harness.analysis import RunInfo, fair_pairs, labels, unfair_in
from harness_leaderboard.queries.board import Benchmark, Board
from harness_leaderboard.queries.commands import Commands, Script
from harness_leaderboard.queries.findings import Match
from harness_leaderboard.queries.wording import recipe_text

BACKEND_OF = {"nf4": "bnb4", "int8": "bnb8"}


@dataclass(frozen=True)
class Gap:
    """A run whose other side has not been run."""

    benchmark: Benchmark
    present: RunInfo
    other: str
    """The other model's name in the catalogue."""
    commands: Commands

    @property
    def lacking(self) -> str:
        if made := self.present.run.adaptations:
            return f"{self.other} after {' and '.join(one.recipe for one in made)}"
        return self._model or f"{self.other} in {self.present.quantization}"

    @cached_property
    def script(self) -> Script | None:
        """None where no command can quantise the other side in the same way."""
        model = self._model
        return self.commands.for_counterpart(self.present.run, model) if model else None

    @property
    def _model(self) -> str | None:
        """The other model, quantised like this one was before any recipe."""
        made, quantization = self.present.run.adaptations, self.present.quantization
        if not quantization or (made and made[0].parent == made[0].base):
            return self.other
        backend = BACKEND_OF.get(quantization)
        return backend and f"{backend}:{self.other}"


class Pairs(NamedTuple):
    matches: list[Match]
    gaps: list[Gap]


def languages(board: Board) -> list[str]:
    """The languages of monolingual models with a counterpart, the one with the most runs first."""
    runs = Counter(info.run.language for _, info in board.runs.values())
    known = {language for entry in _monolingual(board) for language in entry.languages}
    return sorted(known, key=lambda language: (-runs[language], language))


def pairs(board: Board, language: str) -> Pairs:
    matches, gaps, commands = [], [], Commands(board.catalogue)
    monolingual = [entry for entry in _monolingual(board) if language in entry.languages]
    of_model: dict[str, list[RunInfo]] = defaultdict(list)
    for benchmark in board.benchmarks.values():
        runs: dict[str, list[RunInfo]] = defaultdict(list)
        for info in benchmark.infos:
            runs[info.origin].append(info)
            of_model[info.origin].append(info)
        for entry in monolingual if benchmark.last.language == language else ():
            counterpart = str(entry.counterpart)
            paired, only_ours, only_theirs = fair_pairs(runs[entry.name], runs[counterpart])
            topics = _topics([*(a for a, _ in paired), *only_ours, *only_theirs]) if paired else ()
            matches += [
                Match(benchmark, a, b, (a.run.model, b.run.model), topic)
                for (a, b), topic in zip(paired, topics, strict=False)
            ]
            gaps += [Gap(benchmark, info, counterpart, commands) for info in only_ours]
            gaps += [Gap(benchmark, info, entry.name, commands) for info in only_theirs]
    return Pairs(matches, [g for g in gaps if not _is_outdated(g, of_model[g.present.origin])])


def _monolingual(board: Board) -> list[ModelEntry]:
    """The catalogue's monolingual models, and those that only their runs still know."""
    stored = {e.base: e.base_entry for _, e in board.runs.values() if e.origin == e.run.model}
    entries = (stored | board.catalogue).values()
    return [
        entry for entry in entries if entry and entry.focus == "monolingual" and entry.counterpart
    ]


def _topics(infos: Sequence[RunInfo]) -> list[str]:
    """For each run: its recipes, and what else tells it from the others."""
    setups = (
        replace(info.starting_setup, name="; ".join(map(recipe_text, info.run.adaptations)))
        for info in infos
    )
    return [label.strip() for label in labels(list(setups))]


def _is_outdated(gap: Gap, of_its_model: Sequence[RunInfo]) -> bool:
    """Whether the run can no longer be matched, and its model has been run again as it can."""
    run, commands = gap.present.run, gap.commands
    return any(
        (other.run.task, other.run.split, other.run.invocation.limit)
        == (run.task, run.split, run.invocation.limit)
        and other.run.created > run.created
        and (changes := commands.changes(run))
        and all(a.kind == "data" or a.name in changes for a in unfair_in(gap.present, other))
        and not commands.changes(other.run)
        for other in of_its_model
    )
