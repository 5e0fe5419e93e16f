"""The stored runs, sorted into those that may be compared."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath

import harness
from harness import ModelEntry, Run, UserError, unknown
from harness_leaderboard.queries.entrants import Entrant, brief, varying


@dataclass
class Benchmark:
    """Complete runs of one benchmark, or else runs that are unranked for the same reason."""

    id: str
    name: str
    entrants: list[Entrant]
    """Reference runs first, then the oldest."""

    @property
    def first(self) -> Run:
        return self.entrants[0].run

    @cached_property
    def scores(self) -> list[str]:
        names = (name for entrant in self.entrants for name in entrant.run.metrics)
        return sorted(dict.fromkeys(names), key=lambda name: name != self.first.headline)

    @cached_property
    def names(self) -> dict[str, str]:
        """A different one for each run, by its id."""
        keys = varying(self.entrants)
        return _distinct(
            {
                e.run.id: e.name_among(keys) + ("" if e.run.has_text else " (reference)")
                for e in self.entrants
            }
        )


@dataclass
class Board:
    benchmarks: dict[str, Benchmark]
    """The ranked ones come first."""
    catalogue: dict[str, ModelEntry]
    problems: list[str] = field(default_factory=list)
    """A line for each file or comparison that is skipped. Queries add to it."""

    @cached_property
    def runs(self) -> dict[str, tuple[Benchmark, Entrant]]:
        return {e.run.id: (b, e) for b in self.benchmarks.values() for e in b.entrants}

    def benchmark(self, name: str | None) -> Benchmark:
        """By its id or its task, or the only one."""
        if not self.benchmarks:
            raise UserError("There are no runs yet. Make one with `harness run`.")
        if name in self.benchmarks:
            return self.benchmarks[name]
        fitting = [b for b in self.benchmarks.values() if name in (None, b.first.task)]
        if not fitting:
            tasks = {benchmark.first.task for benchmark in self.benchmarks.values()}
            raise unknown("benchmark", str(name), [*self.benchmarks, *tasks])
        only, *others = [b for b in fitting if b.first.ranked] or fitting
        if others:
            choices = harness.some_of([f"{b.id} ({b.name})" for b in fitting], shown=8)
            raise UserError(f"Choose with --set benchmark=ID or TASK: {choices}.")
        return only


def read_board() -> Board:
    store = harness.Store()
    runs, problems = store.contents()
    try:
        catalogue = harness.known_models()
    except UserError as error:
        catalogue, problems = {}, [*problems, str(error)]
    entrants: dict[str, list[Entrant]] = defaultdict(list)
    for run in [*store.reference_runs(), *runs]:
        entrants["-".join(filter(None, [run.benchmark, *run.unranked, run.selection]))].append(
            Entrant(run, catalogue)
        )
    names = _distinct({id: _name(some[0].run) for id, some in entrants.items()})
    order = sorted(entrants, key=lambda id: (not entrants[id][0].run.ranked, names[id]))
    return Board({id: Benchmark(id, names[id], entrants[id]) for id in order}, catalogue, problems)


def _name(run: Run) -> str:
    # The last part of a path says enough.
    chosen = [
        brief(PurePath(value).name)
        for key, value in run.data_settings.items()
        if isinstance(value, str) and key != "language"
    ]
    apart = (
        f" (not ranked: {', '.join(run.unranked)}, {run.examples} examples)" if run.unranked else ""
    )
    return ", ".join([run.task, *chosen, run.split]) + apart


def _distinct(names: dict[str, str]) -> dict[str, str]:
    times = Counter(names.values())
    return {id: name if times[name] == 1 else f"{name} [{id[:6]}]" for id, name in names.items()}
