"""From a stored run back to the task and the metrics that made it.

A plugin may have the name of a built-in, so a run records which of its parts were built in.
"""

from collections.abc import Collection, Iterable

from harness.metrics.metric import Measure
from harness.records.built_in import FIRST_RELEASE
from harness.records.run import Run
from harness.registry.manager import BUILT_IN, is_added, is_built_in
from harness.registry.resolve import find_metric
from harness.util.errors import UserError


def built_in_parts(task: str, metrics: Iterable[str]) -> tuple[str, ...]:
    """Return `Run.built_in` for a task, by the name that the user typed, and its metrics."""
    is_ours = is_built_in("task", task)
    parts = [f"task:{task.removeprefix(BUILT_IN)}"] if is_ours else []
    # A built-in task keeps the built-in metrics.
    prefix = BUILT_IN if is_ours else ""
    return (*parts, *(f"metric:{name}" for name in metrics if is_built_in("metric", prefix + name)))


def replacement_mark(metric: str, built_in: Collection[str]) -> dict[str, bool]:
    """Return what makes another benchmark of a plugin's metric that has a built-in one's name.

    Later built-ins are left out, since the plugin's runs from before them must go on comparing.
    """
    part = f"metric:{metric}"
    return {"from_plugin": True} if part in FIRST_RELEASE and part not in built_in else {}


def task_name_of(run: Run) -> str | None:
    """Return the name that opens a run's task, or None if that was a file or is not installed."""
    if run.has_built_in_task:
        return BUILT_IN + run.task if is_built_in("task", BUILT_IN + run.task) else None
    return run.task if is_added("task", run.task) else None


def task_to_type(run: Run) -> str:
    """Return what `--task` must be to reach a run's task today, when a plugin may have its name."""
    typed = run.invocation.task or run.task
    return BUILT_IN + typed if run.has_built_in_task and is_added("task", typed) else typed


def metric_measures(run: Run, metric: str) -> dict[str, Measure]:
    """Return the measures of one of a run's metrics, by the names that the run has for them."""
    name = metric
    if f"metric:{metric}" in run.built_in:
        name = BUILT_IN + metric.removeprefix(BUILT_IN)
    elif is_built_in("metric", metric):
        raise UserError(f"These runs were scored by a plugin's {metric}, which is not installed.")
    scoring, metric_class = run.scoring[metric], find_metric(name)
    oldest = metric_class.oldest_readable_version or metric_class.version
    if not oldest <= scoring["version"] <= metric_class.version:
        raise UserError(f"The metric {metric} has changed since these runs. Run them again.")
    return {
        f"{metric}.{name}" if f"{metric}.{name}" in run.metrics else name: measure
        for name, measure in metric_class.stored_measures(scoring).items()
    }
