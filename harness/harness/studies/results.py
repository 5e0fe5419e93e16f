"""What a study found: on each benchmark, the scores and the effect of one change at a time."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

import numpy as np

from harness.analysis.pairing import stored_measures
from harness.analysis.setups import Setup, pairs_among
from harness.metrics.metric import Measure
from harness.records.run import FAILURES, Run
from harness.stats.intervals import Score, estimate
from harness.stats.totals import GroupTotals
from harness.stats.verdicts import Difference, across_seeds, holm, paired_difference
from harness.store.catalogue import known_models
from harness.store.store import Store
from harness.studies.cells import Cell, Settings
from harness.studies.execution.scheduler import Finished
from harness.tasks.duplicates import common_groups
from harness.util.hashing import digest


@dataclass(frozen=True)
class Variant:
    """Cells that differ only in their seed."""

    name: str
    runs: tuple[Run, ...]
    score: Score
    """The headline of the seeds' mean tallies. Its interval covers the examples alone."""

    @property
    def values(self) -> list[float]:
        return [run.metrics[run.headline].value for run in self.runs]

    @property
    def unranked(self) -> list[str]:
        """The reasons of all its runs."""
        return list(dict.fromkeys(reason for run in self.runs for reason in run.unranked))

    @property
    def spread(self) -> float | None:
        """The standard deviation over the seeds."""
        return stdev(self.values) if len(self.runs) > 1 else None


@dataclass(frozen=True)
class Change:
    a: Variant
    b: Variant
    difference: Difference
    """A minus B. Its interval covers examples and seeds."""


@dataclass(frozen=True)
class Findings:
    variants: list[Variant]
    changes: list[Change]


def findings_of(finished: Sequence[Finished]) -> list[Findings]:
    """For each benchmark. Unranked runs are kept apart, unless it is their replies that failed."""
    alike: dict[object, list[Finished]] = defaultdict(list)
    for one in finished:
        if one.run.headline in one.run.metrics:
            reasons = tuple(reason for reason in one.run.unranked if reason not in FAILURES)
            alike[one.run.benchmark, one.run.selection, reasons].append(one)
    return list(map(_on_one_benchmark, alike.values()))


def _on_one_benchmark(finished: Sequence[Finished]) -> Findings:
    keys = dict.fromkeys(key for one in finished for key in _given(one.cell))
    seeded: dict[str, list[Finished]] = defaultdict(list)
    for one in finished:
        seeded[digest(one.cell.system, _setup(one, keys).settings)].append(one)
    setups = [_setup(some[0], keys) for some in seeded.values()]
    runs = [tuple({one.run.id: one.run for one in some}.values()) for some in seeded.values()]
    measure, totals = _pooled(runs)
    variants = []
    for at, (setup, its_runs) in enumerate(zip(setups, runs, strict=True)):
        mean = Score(fmean(run.metrics[run.headline].value for run in its_runs), None, None)
        score = estimate(totals[at], {"": measure}).get("", mean) if measure else mean
        variants.append(Variant(setup.name_among(setups), its_runs, score))

    def difference(a: int, b: int) -> Difference:
        found = paired_difference(totals[a], totals[b], {"": measure}).get("") if measure else None
        gap = variants[a].score.value - variants[b].score.value
        found = found or Difference(gap, None, None, None, "undecided", None)
        groups = len(totals[a].rows) if totals else 0
        return across_seeds(found, groups, variants[a].values, variants[b].values)

    counterparts = {name: entry.counterpart for name, entry in known_models().items()}
    pairs = pairs_among(setups, counterparts)
    differences = holm([difference(a, b) for a, b in pairs])
    changes = zip(pairs, differences, strict=True)
    return Findings(variants, [Change(variants[a], variants[b], d) for (a, b), d in changes])


def _pooled(runs: Sequence[Sequence[Run]]) -> tuple[Measure | None, list[GroupTotals]]:
    """The headline's measure, and for each variant the groups' mean tallies over its seeds."""
    store, first = Store(), runs[0][0]
    for metric, measures in stored_measures(first).items():
        if measure := measures.get(first.headline):
            tallies = [[store.tallies(run) for run in some] for some in runs]
            groups = common_groups(*(one.groups for some in tallies for one in some))
            totals = [[one.by_metric[metric].summed_by(groups) for one in some] for some in tallies]
            names = sorted({name for some in totals for one in some for name in one.names})
            rows = ([one.with_columns(names).rows for one in some] for some in totals)
            return measure, [GroupTotals(names, np.mean(some, axis=0)) for some in rows]
    return None, []


def _given(cell: Cell) -> Settings:
    return {key: value for key, value in cell.all_settings.items() if key != cell.seed_option}


def _setup(one: Finished, keys: Iterable[str]) -> Setup:
    """Where a cell leaves at its default what another sets, the run says what that was."""
    cell, adapt_step = one.cell, one.cell.adapt_step
    usual = {key: one.run.settings[key] for key in keys if key in one.run.settings}
    usual.pop(cell.seed_option, None)
    recipe = (adapt_step.recipe, adapt_step.task) if adapt_step else None
    return Setup(cell.system, cell.model, recipe, usual | _given(cell))
