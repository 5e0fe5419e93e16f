"""The stored runs, sorted into those that may be compared."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath

import harness
from harness import ModelEntry, Run, UserError, unknown
from harness.analysis import RankingKey, RunInfo, labels
from harness.store import known_models
from harness.util import some_of
from harness_leaderboard.queries.wording import brief


@dataclass
class Benchmark:
    """Complete runs of one benchmark, or else runs that are kept apart for the same reason."""

    id: str
    name: str
    infos: list[RunInfo]
    """Reference runs first, then the oldest."""
    replaced: list[RunInfo]
    """Runs that were made again. They keep their page and their ratings, and nothing else."""

    @property
    def first(self) -> Run:
        return self.infos[0].run

    @property
    def last(self) -> Run:
        """The newest run, which says what the task's language and headline are today."""
        return self.infos[-1].run

    @property
    def kept_apart(self) -> tuple[str, ...]:
        """The reasons why none of its runs has a rank."""
        return RankingKey.of(self.first).kept_apart

    @cached_property
    def scores(self) -> list[str]:
        names = (name for info in self.infos for name in info.run.metrics)
        return sorted(dict.fromkeys(names), key=lambda name: name != self.last.headline)

    @cached_property
    def names(self) -> dict[str, str]:
        """A different name for each run, by its id."""
        every = [*self.infos, *self.replaced]

        def name(label: str, info: RunInfo, *marks: str) -> str:
            marks += () if info.run.has_text else ("reference",)
            marks += (f"not ranked: {info.fault}",) if info.fault else ()
            return label + (f" ({', '.join(marks)})" if marks else "")

        # A run that was replaced must not lengthen the names of the others.
        current = labels([info.setup_for_labels for info in self.infos])
        earlier = labels([info.setup_for_labels for info in every]) if self.replaced else []
        return _distinct(
            {e.run.id: name(label, e, "replaced") for label, e in zip(earlier, every, strict=False)}
            | {e.run.id: name(label, e) for label, e in zip(current, self.infos, strict=True)}
        )


@dataclass
class Board:
    benchmarks: dict[str, Benchmark]
    """The ranked ones come first."""
    catalogue: dict[str, ModelEntry]
    problems: list[str] = field(default_factory=list)
    """A line for each file or comparison that is skipped. Queries add to it."""

    @cached_property
    def runs(self) -> dict[str, tuple[Benchmark, RunInfo]]:
        """Every run by its id, including those that were replaced."""
        benchmarks = self.benchmarks.values()
        return {e.run.id: (b, e) for b in benchmarks for e in (*b.infos, *b.replaced)}

    def benchmark(self, name: str | None) -> Benchmark:
        """The benchmark with this id or task, or without a name the only one."""
        if not self.benchmarks:
            raise UserError("There are no runs yet. Make one with `harness run`.")
        if name in self.benchmarks:
            return self.benchmarks[name]
        fitting = [b for b in self.benchmarks.values() if name in (None, b.first.task)]
        if not fitting:
            tasks = {benchmark.first.task for benchmark in self.benchmarks.values()}
            raise unknown("benchmark", str(name), [*self.benchmarks, *tasks])
        only, *others = [b for b in fitting if not b.kept_apart] or fitting
        if others:
            choices = some_of([f"{b.id} ({b.name})" for b in fitting], shown=8)
            raise UserError(f"Choose with --set benchmark=ID or TASK: {choices}.")
        return only


def read_board() -> Board:
    store = harness.Store()
    runs, problems = store.contents()
    try:
        catalogue = known_models()
    except UserError as error:
        catalogue, problems = {}, [*problems, str(error)]
    runs = [*store.reference_runs(), *runs]
    replacements = store.replacements(runs)
    infos: dict[str, list[RunInfo]] = defaultdict(list)
    replaced: dict[str, list[RunInfo]] = defaultdict(list)
    for run in runs:
        id = _benchmark_id(replacements.get(run.id, run))
        (replaced if run.id in replacements else infos)[id].append(RunInfo(run, catalogue))
    names = _distinct({id: _name(some[0].run) for id, some in infos.items()})
    benchmarks = [Benchmark(id, names[id], infos[id], replaced[id]) for id in infos]
    benchmarks.sort(key=lambda benchmark: (bool(benchmark.kept_apart), benchmark.name))
    return Board({benchmark.id: benchmark for benchmark in benchmarks}, catalogue, problems)


def _benchmark_id(run: Run) -> str:
    benchmark, kept_apart, examples = RankingKey.of(run)
    return "-".join(filter(None, [benchmark, *kept_apart, examples]))


def _name(run: Run) -> str:
    # The last part of a path says enough.
    chosen = [
        brief(PurePath(value).name)
        for key, value in run.data_settings.items()
        if isinstance(value, str) and key != "language"
    ]
    reasons = ", ".join(RankingKey.of(run).kept_apart)
    apart = f" (not ranked: {reasons}, {run.examples} examples)" if reasons else ""
    return ", ".join([run.task, *chosen, run.split]) + apart


def _distinct(names: dict[str, str]) -> dict[str, str]:
    times = Counter(names.values())
    return {id: name if times[name] == 1 else f"{name} [{id[:6]}]" for id, name in names.items()}
