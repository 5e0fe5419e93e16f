"""Two stored runs, example by example."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from harness.analysis.comparability import obstacle
from harness.metrics.metric import Measure
from harness.records.run import Result, Run, columns_to_compare
from harness.registry.stored import metric_measures
from harness.stats.totals import GroupTotals
from harness.store.run_files import Tallies
from harness.store.store import Store
from harness.tasks.duplicates import common_groups
from harness.util.errors import UserError
from harness.util.hashing import Json, digest


@dataclass(frozen=True)
class Paired:
    ids: list[str]
    ids_in_b: list[str]
    """The same examples can have other ids there, if rows are numbered and some were added."""
    groups: list[str]
    """Examples that either run has in one group are in one group."""
    tallies: dict[str, tuple[GroupTotals, GroupTotals]]
    """By metric, with a row for each example and the same columns on both sides."""


def pair(a: Run, b: Run, *, shared: bool) -> Paired:
    found, store = obstacle(a, b), Store()
    if found and not found.is_in_the_examples:
        raise UserError(found.reason)
    of_a, of_b = store.tallies(a), store.tallies(b)
    is_same_data = a.benchmark == b.benchmark or a.has_data_of(b)
    if not is_same_data or of_a.ids != of_b.ids:
        reason = found.reason if found else "The runs cover different examples."
        if is_same_data:
            rows = _with_equal_keys(dict(enumerate(of_a.ids)), dict(enumerate(of_b.ids)))
        elif a.has_text and b.has_text:
            rows = _same_examples(store.results(a), store.results(b))
        else:
            raise UserError(f"{reason} Without their text, the examples cannot be matched.")
        if not rows:
            raise UserError(
                f"{reason} No example is the same in both, under the same column names."
            )
        if not shared:
            raise UserError(f"{reason} --shared compares them on the {len(rows)} that both have.")
        of_a, of_b = _narrowed(of_a, list(rows)), _narrowed(of_b, list(rows.values()))
    tallies = {}
    for metric in a.scoring:
        left, right = of_a.by_metric[metric], of_b.by_metric[metric]
        names = sorted({*left.names, *right.names})
        tallies[metric] = (left.with_columns(names), right.with_columns(names))
    # The permutation test takes groups in the order of their names, whichever run is A.
    named_first = sorted([(not a.has_text, of_a.groups), (not b.has_text, of_b.groups)])
    groups = common_groups(*(groups for _, groups in named_first))
    return Paired(of_a.ids, of_b.ids, groups, tallies)


def stored_measures(run: Run) -> dict[str, dict[str, Measure]]:
    """The measures by metric, and then by the name that the run has for each."""
    return {metric: metric_measures(run, metric) for metric in run.scoring}


def measures_of(run: Run) -> Mapping[str, Measure]:
    """Return the range and direction of each of a run's scores that can be split by example."""
    return {name: m for some in stored_measures(run).values() for name, m in some.items()}


def _same_examples(a: Sequence[Result], b: Sequence[Result]) -> dict[int, int]:
    """Map each position in A to the position in B that has the same input and gold.

    Where several examples are the same, equal ids decide.
    """
    columns = None
    if isinstance(a[0].input, dict) and isinstance(b[0].input, dict):
        columns = columns_to_compare(a[0].input, _cells(a[0]), b[0].input, _cells(b[0])) or None

    def content(result: Result) -> str:
        used = [_cells(result).get(name) for name in columns] if columns else result.input
        return digest(used, result.gold)

    of_a, of_b = (dict(enumerate(map(content, results))) for results in (a, b))
    rows = _with_equal_keys(
        {at: (a[at].id, key) for at, key in of_a.items()},
        {at: (b[at].id, key) for at, key in of_b.items()},
    )
    for in_a, in_b in rows.items():
        del of_a[in_a], of_b[in_b]
    return dict(sorted((rows | _with_equal_keys(of_a, of_b)).items()))


def _cells(result: Result) -> dict[str, Json]:
    return {**result.metadata, **result.input}


def _with_equal_keys(a: Mapping[int, object], b: Mapping[int, object]) -> dict[int, int]:
    """Pairs positions of `a` and `b` that have equal keys, each at most once."""
    waiting: dict[object, deque[int]] = defaultdict(deque)
    for at, key in b.items():
        waiting[key].append(at)
    return {at: waiting[key].popleft() for at, key in a.items() if waiting[key]}


def _narrowed(tallies: Tallies, kept: list[int]) -> Tallies:
    return Tallies(
        [tallies.ids[row] for row in kept],
        [tallies.groups[row] for row in kept],
        {m: GroupTotals(rows.names, rows.rows[kept]) for m, rows in tallies.by_metric.items()},
    )
