"""Trying a frozen system on training examples, with other prompts or an editor in front."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from harness.adaptation import Candidate
from harness.benchmark import Benchmark
from harness.duplicates import input_key, merged_groups
from harness.editing import Front
from harness.examples import AnyExample, Prediction
from harness.leakage import TrainingData
from harness.metric import Array, Measure, PartlyTallied
from harness.model import Model
from harness.options import Settings
from harness.requests import Reply, Request
from harness.statistics import Difference, GroupTotals, Score, contrast, estimate
from harness.task import AnyTask
from harness.teaching import requests_for


@dataclass(frozen=True)
class Tried:
    """What one candidate made of some examples."""

    examples: Sequence[AnyExample]
    predictions: Sequence[Prediction[Any]]
    prompt_tokens: int
    measured: Mapping[str, tuple[Measure, GroupTotals]]
    """For each score, its measure and a row of tallies for each example."""
    edited: Sequence[str]
    """What the candidate's own editor made of each text, if it has one."""

    def value(self, score: str) -> float:
        measure, tallies = self.measured[score]
        return tallies.value(measure)

    def of_each(self, score: str) -> Array:
        """On each example alone."""
        measure, tallies = self.measured[score]
        return tallies.measured(measure, tallies.rows)

    def scores(self, names: Iterable[str]) -> dict[str, Score]:
        found: dict[str, Score] = {}
        for name in names:
            found |= estimate(self._by_group(name), {name: self.measured[name][0]})
        return found

    def against(self, other: "Tried", names: Iterable[str]) -> dict[str, Difference]:
        found: dict[str, Difference] = {}
        for name in names:
            a, b = self._by_group(name), other._by_group(name)
            columns, measure = sorted({*a.names, *b.names}), {name: self.measured[name][0]}
            found |= contrast(a.with_columns(columns), b.with_columns(columns), measure)
        return found

    def _by_group(self, score: str) -> GroupTotals:
        return self.measured[score][1].summed_by([example.group for example in self.examples])


class Tryout:
    """The parent stays loaded, its replies are cached, and no run is stored."""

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
        self.respondent = parent.respondent
        self.handles = self._task.handles(
            self.respondent.backend.classes if self.respondent else ()
        )
        unshown = _unshown(self._task, training.examples)
        groups = merged_groups(self._task, unshown)
        self.examples = [replace(e, group=g) for e, g in zip(unshown, groups, strict=True)]
        self.seen = {example.id for example in parent.seen.among(self._task, self.examples)}
        """Of the examples that the parent was adapted on."""
        self._measured_by: dict[str, tuple[str, Measure]] = {}
        for metric_name, metric in self._metrics.items():
            metric.language = self._task.language
            metric.prepare(self.examples)
            for name, measure in metric.measures().items():
                named = f"{metric_name}.{name}" if name in self._measured_by else name
                self._measured_by[named] = metric_name, measure
        self.measures = {name: measure for name, (_, measure) in self._measured_by.items()}
        self.headline = self._task.headline or next(iter(self.measures), "")

    def attempt(self, candidate: Candidate, examples: Sequence[AnyExample], folder: Path) -> Tried:
        """`folder` is the one that the paths of the candidate's editor lie in."""
        behind = partial(self._parent.attempt, self._task_of(candidate), self._metrics)
        inputs, edited = [example.input for example in examples], []
        if candidate.editing:
            front = Front(candidate.editing, folder, self.respondent)
            behind, edited = partial(front.attempt, behind), [e.text for e in front.edits(inputs)]
        attempt = behind(inputs)
        tallies = {}
        for name, metric in self._metrics.items():
            found = metric.tally(examples, attempt.predictions)
            tallies[name] = GroupTotals.each(
                found.tallies if isinstance(found, PartlyTallied) else found
            )
        measured = {name: (m, tallies[metric]) for name, (metric, m) in self._measured_by.items()}
        return Tried(examples, attempt.predictions, attempt.prompt_tokens, measured, edited)

    def requests(self, candidate: Candidate, examples: Sequence[AnyExample]) -> list[Request]:
        """What the parent would be asked. Later stages are those that follow right answers."""
        if not self.respondent:
            return []
        task, of_no_example = self._task_of(candidate), list[Request]()

        def note(requests: Sequence[Request]) -> list[Reply]:
            of_no_example.extend(requests)
            return [Reply(log_probability=0.0)] * len(requests)

        toolkit = replace(self.respondent.toolkit(self._metrics), ask=note)
        own = [request for one in examples for request in requests_for(task, one, toolkit)]
        return of_no_example + own

    def fits(self, candidate: Candidate, examples: Sequence[AnyExample]) -> bool:
        model = self.respondent
        return not model or all(map(model.toolkit().fits, self.requests(candidate, examples)))

    @property
    def other_calls_per_example(self) -> int:
        """Those of the metrics, and of the parent's editors."""
        of_editors = sum(front.editor.calls_per_text for front in self._parent.fronts)
        return of_editors + sum(metric.calls_per_example for metric in self._metrics.values())

    def _task_of(self, candidate: Candidate) -> AnyTask:
        changes = candidate.task_settings
        return _for_search(self._reopen(changes)) if changes else self._task


def _for_search(task: AnyTask) -> AnyTask:
    """Every option is given, so that none takes a value that is meant for training weights."""
    options = task.Options.model_validate(dict(task.options))
    return type(task)(options, task.split).for_training()


def _unshown(task: AnyTask, examples: Sequence[AnyExample]) -> list[AnyExample]:
    """The training examples that share neither a group nor their input with a prompt's shots."""
    shown = {input_key(task, shot.input) for shot in task.usual_shots()}
    groups = {one.group for one in task.training_examples() if input_key(task, one.input) in shown}
    return [one for one in examples if one.group not in groups and task.can_solve(one)]
