"""From the names that users type to tasks, metrics and corpora."""

from pathlib import Path

from pydantic import ValidationError

from harness.data.documents import read_documents
from harness.data.example import Example
from harness.metrics.metric import Metric
from harness.options import Settings
from harness.registry import manager
from harness.tasks.task import AnyTask
from harness.util.errors import UserError, first_problem, unknown
from harness.util.paths import user_path


def open_tasks(name: str, split: str | None, settings: Settings) -> list[AnyTask]:
    """One task, or several for a name that stands for a group."""
    read = manager.load_format("task_format", name)
    classes: list[type[AnyTask]] = list(read(name)) if read else [manager.load("task", name)]
    tasks = []
    for task_class in classes:
        if read and task_class.name in manager.entries("task"):
            raise UserError(f"{name}: there already is a task named {task_class.name!r}.")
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
    read = manager.load_format("metric_format", name)
    found: type[Metric] = read(name) if read else manager.load("metric", name)
    return found


def open_metrics(task: AnyTask, settings: Settings) -> dict[str, Metric]:
    metrics: dict[str, Metric] = {}
    for written in task.metrics:
        metric_class = find_metric(written)
        name = metric_class.name or written
        if name in metrics:
            raise UserError(f"The task has two metrics named {name}.")
        metrics[name] = metric_class(metric_class.Options.from_settings(settings, f"{name}."))
    return {**metrics, **task.own_metrics()}


def read_transcripts(corpus: str | Path) -> list[Example[str, None]]:
    """By a corpus's name, or else by a path. Each input has a turn on each line."""
    known = manager.entries("transcript")
    if isinstance(corpus, str) and corpus in known:
        return list(manager.load("transcript", corpus)())
    if not (path := user_path(corpus)).exists():
        raise unknown("corpus of transcripts, or path,", str(corpus), known)
    return [Example(name, text, None, name) for name, text in read_documents(path).items()]
