"""The verb `compare`: two runs on the same examples."""

from dataclasses import dataclass

from harness import registry
from harness.benchmark import group_totals
from harness.errors import UserError
from harness.metric import Metric
from harness.record import Run
from harness.statistics import MIN_GROUPS_FOR_VERDICT, Difference, contrast
from harness.store import Store


@dataclass(frozen=True)
class Comparison:
    a: Run
    b: Run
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
            return f"{a} is {found.verdict} than {b} in {headline}, by {abs(found.difference):.4f}."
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


def compare(a: Run | str, b: Run | str) -> Comparison:
    """The paired difference A minus B. A run is given by itself, its id or its model's name."""
    store = Store()
    run_a, run_b = store.find(a, b)
    _check_same_benchmark(run_a, run_b)
    results_a, results_b = store.results(run_a), store.results(run_b)
    if [result.id for result in results_a] != [result.id for result in results_b]:
        raise UserError(
            f"The runs cover different examples ({run_a.examples} and {run_b.examples}). "
            "Compare two complete runs, or two with the same --limit."
        )
    differences: dict[str, Difference] = {}
    for name, version in run_a.metric_versions.items():
        metric: Metric = registry.load("metric", name)()
        if metric.version != version:
            raise UserError(f"The metric {name} has changed since these runs. Run them again.")
        totals_a, totals_b = group_totals(name, results_a, results_b)
        differences |= contrast(totals_a, totals_b, metric.measures())
    return Comparison(run_a, run_b, differences)


def _check_same_benchmark(a: Run, b: Run) -> None:
    for field in ("task", "task_version", "split", "data", "metric_versions"):
        if (in_a := getattr(a, field)) != (in_b := getattr(b, field)):
            detail = "" if field == "data" else f" ({in_a} and {in_b})"
            raise UserError(
                f"The runs cannot be compared: they differ in {field.replace('_', ' ')}{detail}."
            )
