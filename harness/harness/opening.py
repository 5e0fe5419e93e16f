"""From the names that users type to tasks and metrics."""

from harness import registry
from harness.errors import UserError, unknown
from harness.metric import Metric
from harness.options import Settings
from harness.task import AnyTask


def open_tasks(name: str, split: str | None, settings: Settings) -> list[AnyTask]:
    """One task, or several for a name that stands for a group."""
    read = registry.load_format("task_format", name)
    classes: list[type[AnyTask]] = list(read(name)) if read else [registry.load("task", name)]
    tasks = []
    for task_class in classes:
        if read and task_class.name in registry.entries("task"):
            raise UserError(f"{name}: there already is a task named {task_class.name!r}.")
        task = task_class(task_class.Options.from_settings(settings), split)
        if task.split not in task.splits:
            raise unknown("split", task.split, task.splits)
        tasks.append(task)
    return tasks


def find_metric(name: str) -> type[Metric]:
    read = registry.load_format("metric_format", name)
    found: type[Metric] = read(name) if read else registry.load("metric", name)
    return found


def open_metrics(task: AnyTask, settings: Settings) -> dict[str, Metric]:
    metrics: dict[str, Metric] = {}
    for written in task.metrics:
        metric_class = find_metric(written)
        name = metric_class.name or written
        if name in metrics:
            raise UserError(f"The task has two metrics named {name}.")
        metrics[name] = metric_class(metric_class.Options.from_settings(settings, f"{name}."))
        task.check_metric(name, metrics[name])
    return {**metrics, **task.own_metrics()}
