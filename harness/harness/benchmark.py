"""A task's split with its data and metrics: what turns predictions into a run."""

import platform
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version

from harness import registry
from harness.catalogue import ModelEntry
from harness.errors import UserError, unknown
from harness.metric import Metric
from harness.options import Settings
from harness.record import Call, Result, Run
from harness.serial import Json, digest
from harness.statistics import GroupTotals, Score, estimate
from harness.store.files import FORMAT
from harness.task import AnyExample, AnyTask, Prediction, dump

UNRANKED_SPLITS = ("sample", "train")
COUNTS_OF_EVERY_RUN = ("truncated", "empty", "unparsed")


@dataclass(frozen=True)
class Attempt:
    """What one system made of some examples, and what it took."""

    model: str
    predictions: Sequence[Prediction[Json]]
    settings: Mapping[str, Json]
    calls: Sequence[list[Call]] = ()
    catalogue: ModelEntry | None = None
    identity: Mapping[str, Json] = field(default_factory=dict)
    libraries: Sequence[str] = ()
    count_names: Sequence[str] = ()
    prompt_tokens: int = 0
    reply_tokens: int = 0
    model_seconds: float = 0.0


def open_task(name: str, split: str | None, settings: Settings) -> AnyTask:
    task_class: type[AnyTask] = registry.load("task", name)
    task = task_class(task_class.Options.from_settings(settings), split)
    if task.split not in task.splits:
        raise unknown("split", task.split, task.splits)
    return task


class Benchmark:
    def __init__(self, name: str, task: AnyTask) -> None:
        self.name = name
        self.task = task
        self.metrics: dict[str, Metric] = {m: registry.load("metric", m)() for m in task.metrics}
        self.examples = task.examples()
        if not self.examples:
            raise UserError(f"The {task.split} split of {name} has no examples.")
        [(commonest, times)] = Counter(example.id for example in self.examples).most_common(1)
        if times > 1:
            raise UserError(f"{name} has {times} examples with the id {commonest!r}.")

    def judge(
        self, examples: Sequence[AnyExample], attempt: Attempt, if_incomplete: str
    ) -> tuple[Run, list[Result]]:
        task = self.task
        results = self._results(examples, attempt)
        data = digest(*map(self._dumped, self.examples))
        metric_versions = {name: metric.version for name, metric in self.metrics.items()}
        benchmark = digest(self.name, task.version, task.split, data, metric_versions)[:12]
        unranked = [task.split] if task.split in UNRANKED_SPLITS else []
        if len(examples) < len(self.examples):
            unranked.append(if_incomplete)
        counts = Counter(dict.fromkeys([*COUNTS_OF_EVERY_RUN, *attempt.count_names], 0))
        for result in results:
            counts.update(result.counts)
        libraries = {name: version(name) for name in ("vernacular-harness", *attempt.libraries)}
        # The id covers every prompt and output, so equal ids mean equal runs.
        content = (digest(vars(r) | {"requests": list(map(vars, r.requests))}) for r in results)
        id = digest(FORMAT, benchmark, attempt.model, attempt.identity, attempt.settings, *content)
        run = Run(
            id=id[:12],
            created=datetime.now(UTC),
            task=self.name,
            task_version=task.version,
            language=task.language,
            split=task.split,
            data=data,
            metric_versions=metric_versions,
            benchmark=benchmark,
            model=attempt.model,
            catalogue=attempt.catalogue,
            identity=dict(attempt.identity),
            settings=dict(attempt.settings),
            libraries=libraries | {"python": platform.python_version()},
            examples=len(results),
            groups=len({result.group for result in results}),
            unranked=tuple(unranked),
            headline=task.headline,
            metrics=self._scores(results),
            counts=counts,
            prompt_tokens=attempt.prompt_tokens,
            reply_tokens=attempt.reply_tokens,
            model_seconds=attempt.model_seconds,
        )
        return run, results

    def _results(self, examples: Sequence[AnyExample], attempt: Attempt) -> list[Result]:
        outputs = [prediction.output for prediction in attempt.predictions]
        tallies = {name: metric.tally(examples, outputs) for name, metric in self.metrics.items()}
        return [
            Result(
                **self._dumped(example),
                output=dump(self.task.output_type, prediction.output),
                tallies={
                    metric: {name: float(value) for name, value in rows[index].items()}
                    for metric, rows in tallies.items()
                },
                counts={name: int(count) for name, count in prediction.counts.items() if count},
                requests=attempt.calls[index] if attempt.calls else [],
            )
            for index, (example, prediction) in enumerate(
                zip(examples, attempt.predictions, strict=True)
            )
        ]

    def _dumped(self, example: AnyExample) -> dict[str, Json]:
        return {
            "id": example.id,
            "group": example.group,
            "input": dump(self.task.input_type, example.input),
            "gold": dump(self.task.gold_type, example.gold),
        }

    def _scores(self, results: Sequence[Result]) -> dict[str, Score]:
        scores: dict[str, Score] = {}
        for name, metric in self.metrics.items():
            [totals] = group_totals(name, results)
            scores |= estimate(totals, metric.measures())
        return scores


def group_totals(metric: str, *runs: Sequence[Result]) -> list[GroupTotals]:
    """One metric's totals for each run, with the same columns in all."""
    names = sorted({name for run in runs for result in run for name in result.tallies[metric]})
    return [
        GroupTotals.of([r.group for r in run], [r.tallies[metric] for r in run], names)
        for run in runs
    ]
