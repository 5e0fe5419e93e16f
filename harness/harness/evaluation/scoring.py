"""A task's metrics at work: from predictions to tallies, and the names of their scores."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from harness.backends.budget import metering
from harness.data.example import AnyExample, Prediction
from harness.metrics.metric import Metric, PartlyTallied
from harness.records.run import Usage
from harness.tasks.files import FromFiles
from harness.tasks.task import AnyTask
from harness.util.errors import UserError, unknown


class Tallied(NamedTuple):
    by_metric: dict[str, PartlyTallied]
    usage: dict[str, Usage]
    """For the metrics that sent requests to a model."""


def prepare_metrics(
    metrics: Mapping[str, Metric], language: str, examples: Sequence[AnyExample]
) -> None:
    for metric in metrics.values():
        metric.language = language
        metric.prepare(examples)


def tally(
    metrics: Mapping[str, Metric],
    examples: Sequence[AnyExample],
    predictions: Sequence[Prediction[Any]],
) -> Tallied:
    tallied = Tallied({}, {})
    for name, metric in metrics.items():
        with metering() as meter:
            found = metric.tally(examples, predictions)
        tallied.by_metric[name] = (
            found if isinstance(found, PartlyTallied) else PartlyTallied(found, {})
        )
        if meter.calls:
            tallied.usage[name] = Usage(
                requests=meter.calls,
                prompt_tokens=meter.prompt_tokens,
                reply_tokens=meter.reply_tokens,
                seconds=meter.seconds,
            )
    return tallied


def score_names(metric: str, names: Iterable[str], taken: Mapping[str, object]) -> dict[str, str]:
    """A score whose name an earlier metric has taken is reported as METRIC.NAME."""
    return {name: f"{metric}.{name}" if name in taken else name for name in names}


def check_headline(task: AnyTask, metrics: Mapping[str, Metric]) -> None:
    """Refuse a task file's headline unless one of its metrics has a measure of that name."""
    if task.headline and isinstance(task, FromFiles):
        scores: dict[str, None] = {}
        for name, metric in metrics.items():
            scores |= dict.fromkeys(score_names(name, metric.measures(), scores).values())
        if task.headline not in scores:
            raise UserError(f"{task.name}: {unknown('headline', task.headline, scores)}")
