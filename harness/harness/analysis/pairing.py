"""Two stored runs, example by example."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from harness.metrics.metric import Measure
from harness.records.run import Run
from harness.registry.stored import metric_measures
from harness.stats.totals import GroupTotals
from harness.store.run_files import Tallies
from harness.store.store import Store
from harness.tasks.duplicates import common_groups
from harness.util.errors import UserError


@dataclass(frozen=True)
class Paired:
    ids: list[str]
    groups: list[str]
    """Examples that either run has in one group are in one group."""
    tallies: dict[str, tuple[GroupTotals, GroupTotals]]
    """By metric, with a row for each example and the same columns on both sides."""


def pair(a: Run, b: Run, *, shared: bool) -> Paired:
    _check_same_benchmark(a, b)
    store = Store()
    of_a, of_b = store.tallies(a), store.tallies(b)
    if of_a.ids != of_b.ids:
        in_both = set(of_a.ids) & set(of_b.ids)
        if not in_both or not shared:
            raise UserError(
                f"The runs cover different examples ({a.examples} and {b.examples}). "
                f"--shared compares them on the {len(in_both)} that both have."
            )
        of_a, of_b = _narrowed(of_a, in_both), _narrowed(of_b, in_both)
    tallies = {}
    for metric in a.scoring:
        left, right = of_a.by_metric[metric], of_b.by_metric[metric]
        names = sorted({*left.names, *right.names})
        tallies[metric] = (left.with_columns(names), right.with_columns(names))
    # The names order the groups for the swap test, so they must not depend on which run is A.
    named_first = sorted([(not a.has_text, of_a.groups), (not b.has_text, of_b.groups)])
    return Paired(of_a.ids, common_groups(*(groups for _, groups in named_first)), tallies)


def stored_measures(run: Run) -> dict[str, dict[str, Measure]]:
    """By metric, and then by the name that the run has for each."""
    return {metric: metric_measures(run, metric) for metric in run.scoring}


def measures_of(run: Run) -> Mapping[str, Measure]:
    """The range and direction of each of a run's scores that can be split by example."""
    return {name: m for some in stored_measures(run).values() for name, m in some.items()}


def _narrowed(tallies: Tallies, ids: set[str]) -> Tallies:
    kept = np.flatnonzero([id in ids for id in tallies.ids])
    return Tallies(
        [tallies.ids[row] for row in kept],
        [tallies.groups[row] for row in kept],
        {m: GroupTotals(rows.names, rows.rows[kept]) for m, rows in tallies.by_metric.items()},
    )


def _check_same_benchmark(a: Run, b: Run) -> None:
    # A copy without text has stand-ins for the paths and addresses in its scoring.
    if a.benchmark == b.benchmark and a.scoring.keys() == b.scoring.keys():
        return
    for field in ("task", "task_version", "split", "data", "scoring"):
        if (in_a := getattr(a, field)) != (in_b := getattr(b, field)):
            detail = "" if field in ("data", "scoring") else f" ({in_a} and {in_b})"
            raise UserError(
                f"The runs cannot be compared: they differ in {field.replace('_', ' ')}{detail}."
            )
