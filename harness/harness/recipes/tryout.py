"""Trying a frozen system on training examples, with other prompts or an editor in front."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from harness.backends.requests import Reply, Request
from harness.data.example import AnyExample, Prediction
from harness.evaluation.benchmark import Benchmark
from harness.evaluation.scoring import prepare_metrics, score_names, tally
from harness.metrics.metric import Array, Measure
from harness.models.editor_stage import EditorStage
from harness.models.model import Model
from harness.options import Settings
from harness.recipes.leakage import TrainingData
from harness.records.adaptation import Candidate
from harness.stats.intervals import Score, estimate
from harness.stats.totals import GroupTotals
from harness.stats.verdicts import Difference, paired_difference
from harness.tasks.duplicates import input_key, merged_groups
from harness.tasks.searching import handles_of
from harness.tasks.task import AnyTask
from harness.tasks.training import few_shot_examples, for_training, training_examples
from harness.tasks.training_data import requests_for


@dataclass(frozen=True)
class Trial:
    """One candidate's predictions and tallies on some examples."""

    examples: Sequence[AnyExample]
    predictions: Sequence[Prediction[Any]]
    prompt_tokens: int
    measured: Mapping[str, tuple[Measure, GroupTotals]]
    """For each score, its measure and a row of tallies for each example."""
    edited: Sequence[str]
    """Each text after the candidate's editor has changed it, if the candidate has an editor."""

    def value(self, score: str) -> float:
        """Return a score on all the examples together."""
        measure, tallies = self.measured[score]
        return tallies.value(measure)

    def of_each(self, score: str) -> Array:
        """Return a score for each example alone."""
        measure, tallies = self.measured[score]
        return tallies.measured(measure, tallies.rows)

    def scores(self, names: Iterable[str]) -> dict[str, Score]:
        """Return the named scores with their intervals."""
        found: dict[str, Score] = {}
        for name in names:
            found |= estimate(self._by_group(name), {name: self.measured[name][0]})
        return found

    def against(self, other: "Trial", names: Iterable[str]) -> dict[str, Difference]:
        """Return this trial minus another on the same examples, for each of the named scores."""
        found: dict[str, Difference] = {}
        for name in names:
            a, b = self._by_group(name), other._by_group(name)
            columns, measure = sorted({*a.names, *b.names}), {name: self.measured[name][0]}
            found |= paired_difference(a.with_columns(columns), b.with_columns(columns), measure)
        return found

    def _by_group(self, score: str) -> GroupTotals:
        return self.measured[score][1].summed_by([example.group for example in self.examples])


class Tryout:
    """Scores a search's candidates on training examples. `Job.open_tryout` returns one.

    The parent stays loaded, its replies are cached, and no run is stored.
    """

    def __init__(
        self,
        parent: Model,
        benchmark: Benchmark,
        training: TrainingData,
        reopen: Callable[[Settings], AnyTask],
    ) -> None:
        self._parent, self._metrics, self._reopen = parent, benchmark.metrics, reopen
        self._task = _for_search(benchmark.task)
        parent.open([self._task], benchmark.settings)
        self.client = parent.client
        """The open parent, or None if it cannot be prompted."""
        self.handles = handles_of(self._task, self.client.backend.classes if self.client else ())
        """What a search may change about the task."""
        unshown = _unshown(self._task, training.examples)
        groups = merged_groups(self._task, unshown)
        self.examples = [replace(e, group=g) for e, g in zip(unshown, groups, strict=True)]
        """The training examples to score on, without those that the prompts show."""
        self.seen = {example.id for example in parent.seen.among(self._task, self.examples)}
        """The ids of the examples that the parent was already adapted on."""
        self._measured_by: dict[str, tuple[str, Measure]] = {}
        prepare_metrics(self._metrics, self._task.language, self.examples)
        for metric in self._metrics:
            measures = self._metrics[metric].measures()
            names = score_names(metric, measures, self._measured_by)
            self._measured_by |= {names[name]: (metric, measures[name]) for name in measures}
        self.measures = {name: measure for name, (_, measure) in self._measured_by.items()}
        """The task's scores by name."""
        self.headline = self._task.headline or next(iter(self.measures), "")
        """The name of the score that verdicts are about."""

    def predict(self, candidate: Candidate, examples: Sequence[AnyExample], folder: Path) -> Trial:
        """Run and score a candidate. The paths of its editor's files are relative to `folder`."""
        behind = partial(self._parent.predict, self._task_of(candidate), self._metrics)
        inputs, edited = [example.input for example in examples], []
        if candidate.editing:
            stage = EditorStage(candidate.editing, folder, self.client)
            behind, edited = partial(stage.predict, behind), [e.text for e in stage.edits(inputs)]
        predicted = behind(inputs)
        tallied = tally(self._metrics, examples, predicted.predictions).by_metric
        tallies = {metric: GroupTotals.each(rows) for metric, (rows, _) in tallied.items()}
        measured = {name: (m, tallies[metric]) for name, (metric, m) in self._measured_by.items()}
        return Trial(
            examples, predicted.predictions, predicted.usage.prompt_tokens, measured, edited
        )

    def requests(self, candidate: Candidate, examples: Sequence[AnyExample]) -> list[Request]:
        """Return the requests that a candidate would make, if the parent gave right answers."""
        if not self.client:
            return []
        task, of_no_example = self._task_of(candidate), list[Request]()

        def note(requests: Sequence[Request]) -> list[Reply]:
            of_no_example.extend(requests)
            return [Reply(log_probability=0.0)] * len(requests)

        toolkit = replace(self.client.toolkit(self._metrics), ask=note)
        own = requests_for(task, examples, toolkit)
        return of_no_example + own

    def fits(self, candidate: Candidate, examples: Sequence[AnyExample]) -> bool:
        """Return whether all of a candidate's prompts fit in the parent's context."""
        model = self.client
        return not model or all(map(model.toolkit().fits, self.requests(candidate, examples)))

    @property
    def other_calls_per_example(self) -> int:
        """The number of requests that the metrics and the parent's editors add for each example."""
        of_editors = sum(stage.editor.calls_per_text for stage in self._parent.editor_stages)
        return of_editors + sum(metric.calls_per_example for metric in self._metrics.values())

    def _task_of(self, candidate: Candidate) -> AnyTask:
        changes = candidate.task_settings
        return _for_search(self._reopen(changes)) if changes else self._task


def _for_search(task: AnyTask) -> AnyTask:
    """Rebuild the task with every option set, so that none takes its default for training."""
    options = task.Options.model_validate(dict(task.options))
    return for_training(type(task)(options, task.split))


def _unshown(task: AnyTask, examples: Sequence[AnyExample]) -> list[AnyExample]:
    """The training examples that share neither a group nor their input with a prompt's shots."""
    shown = {input_key(task, shot.input) for shot in few_shot_examples(task)}
    groups = {one.group for one in training_examples(task) if input_key(task, one.input) in shown}
    return [one for one in task.select(examples) if one.group not in groups]
