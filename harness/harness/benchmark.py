"""A task's split with its data and metrics: what turns predictions into a run."""

import math
import platform
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version

from pydantic_core import to_jsonable_python

from harness.catalogue import ModelEntry
from harness.constant import CHEAP_TEXT_METRICS, of_commonest_label, of_commonest_reference
from harness.duplicates import merged_groups
from harness.errors import UserError
from harness.examples import AnyExample, Prediction
from harness.failures import diagnose
from harness.metric import PartlyTallied
from harness.opening import open_metrics
from harness.options import Options, Settings, Takers, taken
from harness.record import Call, Invocation, Prompting, Result, Run
from harness.run_ids import ID_LENGTH, run_id
from harness.serial import Json, digest, digest_all
from harness.sources import sources_digest
from harness.statistics import INTERVAL_METHOD, GroupTotals, Score, estimate
from harness.store.places import spans_of
from harness.task import AnyTask, dump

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
    counts: Mapping[str, int] = field(default_factory=dict)
    """To add to those of the predictions."""
    prompt_tokens: int = 0
    reply_tokens: int = 0
    model_seconds: float = 0.0
    unranked: Sequence[str] = ()
    prompting: Prompting | None = None


class Benchmark:
    def __init__(self, name: str, task: AnyTask, settings: Settings) -> None:
        self.task = task
        self.asked_as = name
        self.settings = settings
        self.name = task.name or name
        self.family = task.family or self.name
        self.metrics = open_metrics(task, settings)

    def option_takers(self) -> Takers:
        return [("", self.task.Options), *((f"{n}.", m.Options) for n, m in self.metrics.items())]

    def settings_taken(self, *others: tuple[str, type[Options]]) -> dict[str, Json]:
        """Of a command's settings, those that are for this benchmark or for `others`."""
        return dict(to_jsonable_python(taken(self.settings, [*self.option_takers(), *others])))

    def prepare(self) -> None:
        """Read the data and find the metrics' models, so that neither fails after long work."""
        self.examples = self.task.examples()
        if not self.examples:
            raise UserError(f"The {self.task.split} split of {self.name} has no examples.")
        [(commonest, times)] = Counter(example.id for example in self.examples).most_common(1)
        if times > 1:
            raise UserError(f"{self.name} has {times} examples with the id {commonest!r}.")
        for metric in self.metrics.values():
            metric.language = self.task.language
            metric.prepare(self.examples)
        self.scoring = {name: metric.described() for name, metric in self.metrics.items()}
        task = self.task
        self.data = digest_all(map(task.dumped, self.examples))
        self.id = digest(self.name, task.version, task.split, self.data, self.scoring)[:12]

    @cached_property
    def premises(self) -> str:
        """Once it is prepared: all that it brings to a run, which is more than its id covers."""
        task = self.task
        reported = [task.language, task.headline, list(self.metrics), task.unranked()]
        code = sources_digest(type(part) for part in (task, *self.metrics.values()))
        return digest(self.id, reported, dict(task.data_counts()), code)

    def judge(
        self, examples: Sequence[AnyExample], attempt: Attempt, invocation: Invocation
    ) -> tuple[Run, list[Result]]:
        task = self.task
        tallied = self._tallied(examples, attempt)
        results = self._results(examples, attempt, tallied)
        unranked = [*task.unranked(), *attempt.unranked]
        if len(examples) < len(self.examples):
            unranked.append("limited" if invocation.limit else "partial")
        diagnosis = diagnose(task, results, attempt.settings, attempt.prompting)
        counts = Counter(dict.fromkeys(COUNTS_OF_EVERY_RUN, 0))
        for some in (task.data_counts(), attempt.counts, *(result.counts for result in results)):
            counts.update(some)
        used = ["vernacular-harness", *attempt.libraries]
        used += [library for metric in self.metrics.values() for library in metric.libraries]
        scores, constant = self._scores(examples, results, tallied)
        run = Run(
            id="0" * ID_LENGTH,
            created=datetime.now(UTC),
            task=self.name,
            task_version=task.version,
            language=task.language,
            split=task.split,
            data=self.data,
            scoring=self.scoring,
            benchmark=self.id,
            model=attempt.model,
            catalogue=attempt.catalogue,
            identity=dict(attempt.identity),
            settings=dict(attempt.settings),
            libraries={name: version(name) for name in used}
            | {"python": platform.python_version()},
            examples=len(results),
            groups=len({result.group for result in results}),
            unranked=(*unranked, *diagnosis.reasons),
            headline=task.headline or next(iter(scores), ""),
            metrics=scores,
            counts=counts,
            prompt_tokens=attempt.prompt_tokens,
            reply_tokens=attempt.reply_tokens,
            model_seconds=attempt.model_seconds,
            invocation=invocation,
            selection=digest([e.id for e in examples])[:8]
            if len(examples) < len(self.examples)
            else "",
            spans=spans_of([e.id for e in examples], [e.id for e in self.examples]),
            data_settings=task.data_settings(),
            interval_method=INTERVAL_METHOD,
            prompting=attempt.prompting,
            advice=diagnosis.advice,
            constant=constant,
        )
        return run.model_copy(update={"id": run_id(run, results)}), results

    def _tallied(
        self, examples: Sequence[AnyExample], attempt: Attempt
    ) -> dict[str, PartlyTallied]:
        tallied = {}
        for name, metric in self.metrics.items():
            found = metric.tally(examples, attempt.predictions)
            tallied[name] = found if isinstance(found, PartlyTallied) else PartlyTallied(found, {})
        return tallied

    def _scores(
        self,
        examples: Sequence[AnyExample],
        results: Sequence[Result],
        tallied: Mapping[str, PartlyTallied],
    ) -> tuple[dict[str, Score], dict[str, float]]:
        """The run's, and a constant answer's.

        A score whose name an earlier metric has taken is named METRIC.NAME.
        """
        scores: dict[str, Score] = {}
        constant: dict[str, float] = {}
        for metric, (_, unsplit) in tallied.items():
            totals, measures = _totals(metric, results), self.metrics[metric].measures()
            own = estimate(totals, measures)
            own |= {name: Score(v, None, None) for name, v in unsplit.items() if math.isfinite(v)}
            floor = (
                of_commonest_reference(self.metrics[metric], examples)
                if metric in CHEAP_TEXT_METRICS
                else of_commonest_label(totals, measures)
            )
            names = {name: f"{metric}.{name}" if name in scores else name for name in own}
            scores |= {names[name]: own[name] for name in own}
            constant |= {names[name]: floor[name] for name in own if name in floor}
        return scores, constant

    def _results(
        self, examples: Sequence[AnyExample], attempt: Attempt, tallied: Mapping[str, PartlyTallied]
    ) -> list[Result]:
        groups = merged_groups(self.task, examples)
        return [
            Result(
                **self.task.dumped(example) | {"group": groups[index]},
                output=dump(self.task.output_type, prediction.output),
                details=dict(prediction.details),
                tallies={
                    metric: {name: float(value) for name, value in rows[index].items()}
                    for metric, (rows, _) in tallied.items()
                },
                counts={name: int(count) for name, count in prediction.counts.items() if count},
                requests=attempt.calls[index] if attempt.calls else [],
            )
            for index, (example, prediction) in enumerate(
                zip(examples, attempt.predictions, strict=True)
            )
        ]


def _totals(metric: str, results: Sequence[Result]) -> GroupTotals:
    tallies = GroupTotals.each([result.tallies[metric] for result in results])
    return tallies.summed_by([result.group for result in results])
