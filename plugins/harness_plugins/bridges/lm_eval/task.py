"""`--task lm-eval:NAME_OR_YAML`: a task for each of lm-eval's, and one for each group's score."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from numbers import Real
from statistics import fmean
from typing import Any, ClassVar

from harness import Metric, Options, Prediction, Steps, Toolkit, UserError
from harness.data import AnyExample
from harness.util import Json, digest
from harness_plugins.bridges.lm_eval.loading import load
from harness_plugins.bridges.lm_eval.member import Member
from harness_plugins.bridges.lm_eval.metric import LmEvalMetric, Scored, score_name
from harness_plugins.bridges.lm_eval.samples import PREFIX, LmEvalOptions, Sample, SampleTask


class OneTask(SampleTask):
    member: ClassVar[Member]

    def __init__(self, options: LmEvalOptions, split: str | None = None) -> None:
        shots = self.member.shots(options.shots)
        super().__init__(options.model_copy(update={"shots": shots}), split)

    def examples(self) -> list[Sample]:
        return self.member.samples(self.options)

    def solve(self, id: str, toolkit: Toolkit) -> Steps[Prediction[str | float]]:
        return self.member.solve(int(id), chat=self.options.chat)

    def own_metrics(self) -> Mapping[str, Metric]:
        return {"lm-eval": LmEvalMetric(Options(), self.member.scoring, self._score)}

    def read_output(self, example: Sample, written: Json) -> str:
        if self.member.kind != "generate_until" or not isinstance(written, str):
            raise ValueError("only generated text can be scored; `harness import` takes the rest")
        return written

    def _score(self, examples: Sequence[AnyExample], made: Sequence[Prediction[Any]]) -> Scored:
        return self.member.score({int(e.id): p for e, p in zip(examples, made, strict=True)})


class GroupTask(SampleTask):
    """All examples of a group's tasks. Their replies are cached by then, so it costs little."""

    members: ClassVar[Mapping[str, Member]]
    by_size: ClassVar[Mapping[str, bool]]
    """For each of its scores, whether a task counts by its size or once."""

    def examples(self) -> list[Sample]:
        members = self.members.items()
        return [e for name, member in members for e in member.samples(self.options, f"{name}/")]

    def select(self, examples: Sequence[Sample], limit: int | None = None) -> Sequence[Sample]:
        """The limit holds for each task."""
        if limit is None:
            return examples
        return [example for example in examples if int(example.id.rpartition("/")[2]) < limit]

    def solve(self, id: str, toolkit: Toolkit) -> Steps[Prediction[str | float]]:
        name, _, number = id.rpartition("/")
        return self.members[name].solve(int(number), chat=self.options.chat)

    def own_metrics(self) -> Mapping[str, Metric]:
        scorings = [member.scoring for member in self.members.values()]
        measures = {
            name: scoring["measures"][name] | {"aggregation": "weighted_mean"}
            for scoring in scorings
            for name in self.by_size
            if name in scoring["measures"]
        }
        scoring = {"measures": measures, "rules": digest(scorings, self.by_size)[:12]}
        return {"lm-eval": LmEvalMetric(Options(), scoring, self._score)}

    def read_output(self, example: Sample, written: Json) -> str:
        raise ValueError("a group cannot be scored from outputs; name one of its tasks")

    def _score(self, examples: Sequence[AnyExample], made: Sequence[Prediction[Any]]) -> Scored:
        of_member: dict[str, dict[int, Prediction[Any]]] = defaultdict(dict)
        for example, prediction in zip(examples, made, strict=True):
            member, _, number = example.id.rpartition("/")
            of_member[member][int(number)] = prediction
        scored = [self.members[member].score(some) for member, some in of_member.items()]
        values = {}
        for name, by_size in self.by_size.items():
            if parts := [part for part in scored if name in part.values]:
                weights = [len(part.items) if by_size else 1 for part in parts]
                values[name] = fmean([part.values[name] for part in parts], weights)
        items = [self._weighted(item, len(part.items)) for part in scored for item in part.items]
        return Scored(items, values)

    def _weighted(self, item: Mapping[str, Any], size: int) -> dict[str, tuple[float, float]]:
        weights = {name: 1 if by_size else 1 / size for name, by_size in self.by_size.items()}
        numbers = (name for name in weights if isinstance(item.get(name), Real))
        return {name: (item[name] * weights[name], weights[name]) for name in numbers}


def tasks_named(text: str) -> list[type[SampleTask]]:
    """Make the task classes for `lm-eval:NAME_OR_YAML`, with those of groups last."""
    target = text[len(PREFIX) :].strip()
    if not target:
        raise UserError(f"{text!r} names no task after the colon.")
    loaded = load(target)
    members = {name: Member(task) for name, task in loaded["tasks"].items()}
    if not members:
        raise UserError(f"{target} holds no lm-eval task.")
    # The outermost group comes first there, and last here.
    groups = [group for group in reversed(loaded["groups"].values()) if group.aggregate_metric_list]
    return [*map(_one_task, members.values()), *(_group_task(group, members) for group in groups)]


def _one_task(its_member: Member) -> type[SampleTask]:
    class Loaded(OneTask):
        member = its_member
        name = PREFIX + its_member.name
        splits = (its_member.split,)

    return Loaded


def _group_task(group: Any, loaded: Mapping[str, Member]) -> type[SampleTask]:
    its_members = {task.task_name: loaded[task.task_name] for task in group.get_all_tasks()}
    filters = dict.fromkeys(name for member in its_members.values() for name in member.filters)
    weighting = {
        score_name(entry.metric, filter_name): entry.weight_by_size
        for entry in group.aggregate_metric_list
        for filter_name in entry.filter_list or filters
    }

    class Loaded(GroupTask):
        members = its_members
        by_size = weighting
        name = PREFIX + group.name
        splits = (next(iter(its_members.values())).split,)

    return Loaded
