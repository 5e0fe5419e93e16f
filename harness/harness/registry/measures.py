"""The measures by which a stored run's tallies are read."""

from harness.metrics.metric import Measure
from harness.records.run import Run
from harness.registry.resolve import find_metric
from harness.util.errors import UserError


def metric_measures(run: Run, metric: str) -> dict[str, Measure]:
    """Those of one of its metrics, by the name that the run has for each."""
    scoring, metric_class = run.scoring[metric], find_metric(metric)
    oldest = metric_class.oldest_readable_version or metric_class.version
    if not oldest <= scoring["version"] <= metric_class.version:
        raise UserError(f"The metric {metric} has changed since these runs. Run them again.")
    return {
        f"{metric}.{name}" if f"{metric}.{name}" in run.metrics else name: measure
        for name, measure in metric_class.stored_measures(scoring).items()
    }
