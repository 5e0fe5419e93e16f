"""From the names that users type to tasks, metrics and corpora."""

from pathlib import Path

from pydantic import ValidationError

from harness.data.documents import read_documents
from harness.data.example import Example
from harness.metrics.metric import Metric
from harness.options import Settings
from harness.registry import manager
from harness.registry.manager import BUILT_IN
from harness.tasks.task import AnyTask
from harness.util.errors import UserError, first_problem, unknown
from harness.util.paths import user_path


def open_tasks(name: str, split: str | None, settings: Settings) -> list[AnyTask]:
    """Return the task that `--task` names, or several if the name stands for a group."""
    from_format = manager.load_format("task_format", name)
    classes: list[type[AnyTask]] = (
        [manager.load("task", name)] if from_format is None else list(from_format)
    )
    tasks = []
    for task_class in classes:
        # Runs record only whether a task is built in, so these two could not be told apart.
        if from_format and manager.is_added("task", task_class.name):
            raise UserError(f"{name}: a plugin already has a task named {task_class.name!r}.")
        task = task_class(task_class.Options.from_settings(settings), split)
        try:
            splits = task.info.splits
        except ValidationError as error:
            raise UserError(f"The task {name}: {first_problem(error)}") from None
        if task.split not in splits:
            raise unknown("split", task.split, splits)
        tasks.append(task)
    return tasks


def find_metric(name: str) -> type[Metric]:
    """Return the class of the metric that a task lists, such as `rouge` or `evaluate:bleu`."""
    from_format = manager.load_format("metric_format", name)
    found: type[Metric] = from_format or manager.load("metric", name)
    return found


def open_metrics(task: AnyTask, settings: Settings, *, built_in: bool = False) -> dict[str, Metric]:
    """Return a task's metrics by name. A built-in task keeps its own, whatever plugins add."""
    metrics: dict[str, Metric] = {}
    for written in task.metrics:
        metric_class = find_metric(BUILT_IN + written if built_in else written)
        name = metric_class.name or written
        if name in metrics:
            raise UserError(f"The task has two metrics named {name}.")
        metrics[name] = metric_class(metric_class.Options.from_settings(settings, f"{name}."))
    return {**metrics, **task.own_metrics()}


def read_transcripts(corpus: str | Path) -> list[Example[str, None]]:
    """Read the corpus that has this name, or else this path. Each input has a turn on each line."""
    known = manager.entries("transcript")
    if isinstance(corpus, str) and (corpus in known or manager.is_built_in("transcript", corpus)):
        return list(manager.load("transcript", corpus)())
    if not (path := user_path(corpus)).exists():
        raise unknown("corpus of transcripts, or path,", str(corpus), known)
    return [Example(name, text, None, name) for name, text in read_documents(path).items()]
