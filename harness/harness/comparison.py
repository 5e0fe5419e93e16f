"""The verb `compare`: two runs on the same examples."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from harness.benchmark import group_totals, scores_of
from harness.errors import UserError
from harness.metric import Measure
from harness.opening import find_metric
from harness.record import Result, Run
from harness.statistics import MIN_GROUPS_FOR_VERDICT, Difference, contrast, holm
from harness.store import Store


@dataclass(frozen=True)
class Comparison:
    a: Run
    b: Run
    """Both with the examples, groups and scores of what was compared."""
    metrics: dict[str, Difference]
    """A minus B."""

    def summary(self) -> str:
        """The verdict on the task's headline, as a sentence."""
        headline = self.a.headline
        if headline not in self.metrics:
            return f"Undecided: {headline} is not defined on these examples."
        found = self.metrics[headline]
        a, b = self.a.model, self.b.model
        if a == b:
            a, b = f"{a} (A)", f"{b} (B)"
        if found.verdict != "undecided":
            gap = abs(found.difference)
            amount = f"{gap:.4f}" if gap >= 0.0001 else "less than 0.0001"
            return f"{a} is {found.verdict} than {b} in {headline}, by {amount}."
        if found.p is None:
            return f"Undecided: {headline} cannot be split by example, so it has no test."
        if found.is_clear:
            return f"Undecided: {a} and {b} differ in {headline}, which has no better direction."
        if self.a.groups < MIN_GROUPS_FOR_VERDICT:
            return (
                f"Undecided: a verdict takes at least {MIN_GROUPS_FOR_VERDICT} groups, "
                f"and these runs have {self.a.groups}."
            )
        if found.detectable is None:
            return f"Undecided: too few groups tell {a} from {b} in {headline}."
        return (
            f"Undecided: {a} and {b} are too close to tell in {headline}. "
            f"This data could have shown a difference of about {found.detectable:.4f}."
        )


def compare(a: Run | str, b: Run | str, *, shared: bool = False) -> Comparison:
    """The paired difference A minus B. A run is given by itself, its id or its model's name.

    With `shared`, runs that cover different examples are compared on those that both have.
    """
    store = Store()
    run_a, run_b = store.find(a, b)
    _check_same_benchmark(run_a, run_b)
    results_a, results_b = store.results(run_a), store.results(run_b)
    in_both = {result.id for result in results_a} & {result.id for result in results_b}
    if not in_both or (not shared and not run_a.examples == len(in_both) == run_b.examples):
        raise UserError(
            f"The runs cover different examples ({run_a.examples} and {run_b.examples}). "
            f"--shared compares them on the {len(in_both)} that both have."
        )
    measures = {metric: _stored_measures(run_a, metric) for metric in run_a.scoring}

    def narrowed(run: Run, results: list[Result]) -> tuple[Run, list[Result]]:
        if run.examples == len(in_both):
            return run, results
        kept = [result for result in results if result.id in in_both]
        size = {"examples": len(kept), "groups": len({result.group for result in kept})}
        return run.model_copy(update=size | {"metrics": scores_of(kept, measures)}), kept

    (run_a, results_a), (run_b, results_b) = narrowed(run_a, results_a), narrowed(run_b, results_b)
    differences: dict[str, Difference] = {}
    for metric, its_measures in measures.items():
        totals_a, totals_b = group_totals(metric, results_a, results_b)
        differences |= contrast(totals_a, totals_b, its_measures)
    with_unit = {name for some in measures.values() for name in some if some[name].per}
    for name, score in run_a.metrics.items():
        if name in run_b.metrics and name not in differences and name not in with_unit:
            gap = score.value - run_b.metrics[name].value
            differences[name] = Difference(gap, None, None, None, "undecided", None)
    return Comparison(run_a, run_b, differences)


def against_first(runs: Iterable[Run]) -> list[list[Comparison]]:
    """For each benchmark with several of `runs`: each later one against the first.

    Only the headline is compared, and its p-values are corrected for their number.
    """
    alike: dict[tuple[str, int], dict[str, Run]] = defaultdict(dict)
    for run in runs:
        if run.headline in run.metrics:
            alike[run.benchmark, run.examples][run.id] = run
    tables = []
    for first, *others in (group.values() for group in alike.values() if len(group) > 1):
        comparisons = [compare(other, first) for other in others]
        corrected = holm([comparison.metrics[first.headline] for comparison in comparisons])
        pairs = zip(comparisons, corrected, strict=True)
        tables.append([replace(c, metrics={first.headline: found}) for c, found in pairs])
    return tables


def _stored_measures(run: Run, metric: str) -> Mapping[str, Measure]:
    metric_class = find_metric(metric)
    if metric_class.version != run.scoring[metric]["version"]:
        raise UserError(f"The metric {metric} has changed since these runs. Run them again.")
    return {
        f"{metric}.{name}" if f"{metric}.{name}" in run.metrics else name: measure
        for name, measure in metric_class.stored_measures(run.scoring[metric]).items()
    }


def _check_same_benchmark(a: Run, b: Run) -> None:
    for field in ("task", "task_version", "split", "data", "scoring"):
        if (in_a := getattr(a, field)) != (in_b := getattr(b, field)):
            detail = "" if field in ("data", "scoring") else f" ({in_a} and {in_b})"
            raise UserError(
                f"The runs cannot be compared: they differ in {field.replace('_', ' ')}{detail}."
            )
