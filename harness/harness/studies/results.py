"""What a study found: on each benchmark, the scores and the effect of one change at a time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev

import numpy as np

from harness.analysis.comparability import RankingKey, comparable_sets
from harness.analysis.pairing import stored_measures
from harness.analysis.run_info import RunInfo
from harness.analysis.sweeps import Arm, pairs_among
from harness.metrics.metric import Measure
from harness.records.labels import labels
from harness.records.run import Run
from harness.records.setup import flattened, setting_name
from harness.stats.intervals import Score, estimate
from harness.stats.totals import GroupTotals
from harness.stats.verdicts import Difference, across_seeds, holm, paired_difference
from harness.store.catalogue import known_models
from harness.store.store import Store
from harness.studies.cells import Cell
from harness.studies.execution.scheduler import Finished
from harness.tasks.duplicates import common_groups
from harness.util.hashing import Json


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
        """The reasons why any of its runs is not ranked."""
        return list(dict.fromkeys(reason for run in self.runs for reason in run.unranked))

    @property
    def spread(self) -> float | None:
        """The standard deviation over the seeds."""
        return stdev(self.values) if len(self.runs) > 1 else None


@dataclass(frozen=True)
class Change:
    """The difference between two variants."""

    a: Variant
    b: Variant
    difference: Difference
    """A minus B. Its interval covers examples and seeds."""


@dataclass(frozen=True)
class Findings:
    """A study's scores and comparisons on one benchmark."""

    variants: list[Variant]
    changes: list[Change]


def findings_of(finished: Sequence[Finished]) -> list[Findings]:
    """Return the findings on each benchmark. Ranked and unranked runs are kept apart."""
    scored = [one for one in finished if one.run.headline in one.run.metrics]
    sets = comparable_sets(one.run for one in scored)
    set_of = {run.id: at for at, runs in enumerate(sets) for run in runs}
    alike: dict[object, list[Finished]] = defaultdict(list)
    for one in scored:
        alike[set_of[one.run.id], RankingKey.of(one.run).kept_apart].append(one)
    return list(map(_on_one_benchmark, alike.values()))


def _on_one_benchmark(finished: Sequence[Finished]) -> Findings:
    given = {name for one in finished for name in _given(one.cell)}
    seeded: dict[object, list[Finished]] = defaultdict(list)
    for one in finished:
        seeded[one.cell.system, frozenset(_arm(one, given).setup.facts.items())].append(one)
    arms = [_arm(some[0], given) for some in seeded.values()]
    names = labels([arm.setup for arm in arms])
    runs = [tuple({one.run.id: one.run for one in some}.values()) for some in seeded.values()]
    measure, totals = _pooled(runs)
    variants = []
    for at, (name, its_runs) in enumerate(zip(names, runs, strict=True)):
        mean = Score(fmean(run.metrics[run.headline].value for run in its_runs), None, None)
        score = estimate(totals[at], {"": measure}).get("", mean) if measure else mean
        variants.append(Variant(name, its_runs, score))

    def difference(a: int, b: int) -> Difference:
        found = paired_difference(totals[a], totals[b], {"": measure}).get("") if measure else None
        gap = variants[a].score.value - variants[b].score.value
        found = found or Difference(gap, None, None, None, "undecided", None)
        groups = len(totals[a].rows) if totals else 0
        return across_seeds(found, groups, variants[a].values, variants[b].values)

    counterparts = {name: entry.counterpart for name, entry in known_models().items()}
    pairs = pairs_among(arms, counterparts)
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


def _given(cell: Cell) -> dict[str, Json]:
    settings = flattened(cell.all_settings)
    return {setting_name(key): settings[key] for key in settings if key != cell.seed_option}


def _arm(one: Finished, given: set[str]) -> Arm:
    """A cell's run with every setting that some cell gives, at the value that it resolved."""
    cell, step = one.cell, one.cell.adapt_step
    setup = RunInfo(one.run, {}).starting_setup.only(given - {cell.seed_option})
    # A setup lacks some settings, such as the path of the training data.
    unrecorded = {name: value for name, value in _given(cell).items() if setup.get(name) is None}
    setup = replace(setup.with_settings(unrecorded), name=cell.system)
    return Arm(setup, cell.model, (step.recipe, step.task) if step else None)
