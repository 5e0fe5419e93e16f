"""A task's split with its data and metrics: what turns predictions into a run."""

import math
import platform
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version

from pydantic_core import to_jsonable_python

from harness.data.example import AnyExample
from harness.evaluation.failures import diagnose
from harness.evaluation.scoring import check_headline, prepare_metrics, score_names, tally
from harness.metrics.metric import PartlyTallied
from harness.options import Options, OptionScopes, Settings, taken
from harness.records.predictions import Predictions
from harness.records.run import Invocation, Result, Run
from harness.registry.manager import BUILT_IN, is_built_in
from harness.registry.resolve import open_metrics
from harness.registry.stored import built_in_parts, replacement_mark
from harness.stats.baseline import CHEAP_TEXT_METRICS, of_commonest_label, of_commonest_reference
from harness.stats.intervals import INTERVAL_METHOD, Score, estimate
from harness.stats.totals import GroupTotals
from harness.store.places import spans_of
from harness.store.run_ids import ID_LENGTH, run_id
from harness.tasks.columns import column_digests
from harness.tasks.duplicates import merged_groups
from harness.tasks.task import AnyTask, data_settings, dump, dump_example
from harness.tasks.training_data import examples_digest
from harness.util.errors import UserError
from harness.util.hashing import Json, digest
from harness.util.source_code import sources_digest

COUNTS_OF_EVERY_RUN = ("truncated", "empty", "unparsed")
FACTS_WITH_A_FIELD = {"version", "language", "metrics", "headline"}


class Benchmark:
    """One split of a task with its metrics, which scores predictions and makes a run of them."""

    def __init__(self, name: str, task: AnyTask, settings: Settings) -> None:
        self.task = task
        self.asked_as = name
        self.settings = settings
        self.name = task.name or name.removeprefix(BUILT_IN)
        self.family = task.family or self.name
        self.metrics = open_metrics(task, settings, built_in=is_built_in("task", name))
        self.built_in = built_in_parts(name, self.metrics)
        if not any(metric.learns_its_measures for metric in self.metrics.values()):
            check_headline(task, self.metrics)

    def option_scopes(self) -> OptionScopes:
        return [("", self.task.Options), *((f"{n}.", m.Options) for n, m in self.metrics.items())]

    def settings_taken(self, *others: tuple[str, type[Options]]) -> dict[str, Json]:
        """Return those of the command's settings that are for this benchmark or for `others`."""
        return dict(to_jsonable_python(taken(self.settings, [*self.option_scopes(), *others])))

    def prepare(self) -> None:
        """Read the data and find the metrics' models, so that neither fails after long work."""
        self.examples = self.task.examples()
        if not self.examples:
            raise UserError(f"The {self.task.split} split of {self.name} has no examples.")
        [(commonest, times)] = Counter(example.id for example in self.examples).most_common(1)
        if times > 1:
            raise UserError(f"{self.name} has {times} examples with the id {commonest!r}.")
        prepare_metrics(self.metrics, self.task.language, self.examples)
        check_headline(self.task, self.metrics)
        self.scoring = {
            name: metric.described() | replacement_mark(name, self.built_in)
            for name, metric in self.metrics.items()
        }
        task = self.task
        self.data = examples_digest(task, self.examples)
        self.columns, self.unused_columns = column_digests(self.examples)
        self.id = digest(self.name, task.version, task.split, self.data, self.scoring)[:12]

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all about the prepared benchmark that decides a run, including its code."""
        task = self.task
        reported = [task.info.model_dump(mode="json"), list(self.metrics), task.unranked()]
        code = sources_digest(type(part) for part in (task, *self.metrics.values()))
        return digest(self.id, reported, dict(task.data_counts()), code)

    def score(
        self, examples: Sequence[AnyExample], predicted: Predictions, invocation: Invocation
    ) -> tuple[Run, list[Result]]:
        task = self.task
        tallied, metric_usage = tally(self.metrics, examples, predicted.predictions)
        results = self._results(examples, predicted, tallied)
        unranked = [*task.unranked(), *predicted.unranked]
        if len(examples) < len(self.examples):
            unranked.append("limited" if invocation.limit else "partial")
        diagnosis = diagnose(task, results, predicted.settings, predicted.prompting)
        counts = Counter(dict.fromkeys(COUNTS_OF_EVERY_RUN, 0))
        for some in (task.data_counts(), predicted.counts, *(result.counts for result in results)):
            counts.update(some)
        used = ["vernacular-harness", *predicted.libraries]
        used += [library for metric in self.metrics.values() for library in metric.libraries]
        scores, constant = self._scores(examples, results, tallied)
        usage = predicted.usage
        run = Run(
            id="0" * ID_LENGTH,
            created=datetime.now(UTC),
            task=self.name,
            task_version=task.version,
            language=task.language,
            split=task.split,
            data=self.data,
            scoring=self.scoring,
            built_in=self.built_in,
            benchmark=self.id,
            model=predicted.model,
            catalogue=predicted.catalogue,
            identity=dict(predicted.identity),
            settings=dict(predicted.settings),
            libraries={name: version(name) for name in used}
            | {"python": platform.python_version()},
            examples=len(results),
            groups=len({result.group for result in results}),
            unranked=(*unranked, *diagnosis.reasons),
            headline=task.headline or next(iter(scores), ""),
            metrics=scores,
            counts=counts,
            prompt_tokens=usage.prompt_tokens,
            reply_tokens=usage.reply_tokens,
            model_seconds=usage.seconds,
            metric_usage=metric_usage,
            invocation=invocation,
            selection=digest([e.id for e in examples])[:8]
            if len(examples) < len(self.examples)
            else "",
            spans=spans_of([e.id for e in examples], [e.id for e in self.examples]),
            data_settings=data_settings(task),
            interval_method=INTERVAL_METHOD,
            prompting=predicted.prompting,
            advice=diagnosis.advice,
            constant=constant,
            declaration=task.info.model_dump(mode="json", exclude=FACTS_WITH_A_FIELD),
            training_data=predicted.training_data,
            columns=self.columns,
            unused_columns=self.unused_columns,
        )
        return run.model_copy(update={"id": run_id(run, results)}), results

    def _scores(
        self,
        examples: Sequence[AnyExample],
        results: Sequence[Result],
        tallied: Mapping[str, PartlyTallied],
    ) -> tuple[dict[str, Score], dict[str, float]]:
        """The run's scores, and those of a constant answer."""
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
            names = score_names(metric, own, scores)
            scores |= {names[name]: own[name] for name in own}
            constant |= {names[name]: floor[name] for name in own if name in floor}
        return scores, constant

    def _results(
        self,
        examples: Sequence[AnyExample],
        predicted: Predictions,
        tallied: Mapping[str, PartlyTallied],
    ) -> list[Result]:
        groups = merged_groups(self.task, examples)
        return [
            Result(
                **dump_example(self.task, example) | {"group": groups[index]},
                output=dump(self.task.output_type, prediction.output),
                details=dict(prediction.details),
                tallies={
                    metric: {name: float(value) for name, value in rows[index].items()}
                    for metric, (rows, _) in tallied.items()
                },
                counts={name: int(count) for name, count in prediction.counts.items() if count},
                requests=predicted.calls[index] if predicted.calls else [],
                metadata=to_jsonable_python(dict(example.metadata)),
            )
            for index, (example, prediction) in enumerate(
                zip(examples, predicted.predictions, strict=True)
            )
        ]


def _totals(metric: str, results: Sequence[Result]) -> GroupTotals:
    tallies = GroupTotals.each([result.tallies[metric] for result in results])
    return tallies.summed_by([result.group for result in results])
