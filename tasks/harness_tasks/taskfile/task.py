"""The task that a task file describes."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from harness import UserError
from harness.data import column_name
from harness.registry import find_metric
from harness.util import user_path
from harness_tasks.kinds.options import Prompting
from harness_tasks.kinds.shots import RowExample
from harness_tasks.kinds.task import TemplateTask
from harness_tasks.taskfile.examples import Split, read_examples
from harness_tasks.taskfile.spec import Spec, read_spec


class FileTask(TemplateTask):
    path: ClassVar[Path]
    spec: ClassVar[Spec]

    def __init__(self, options: Prompting, split: str | None = None) -> None:
        super().__init__(options, split)
        if given_away := set(options.columns()) & set(map(column_name, self.spec.target)):
            raise UserError(f"The prompt of {self.name} shows the target {{{given_away.pop()}}}.")
        if options.shots and not self.can_train():
            raise UserError(
                f'shots needs training rows: add train = "FILE" to the data of {self.name}.'
            )

    def rows(self, split: str) -> list[RowExample]:
        if split == self.split:
            return self._scored.examples
        return read_examples(self.spec, split, self.options.columns()).examples

    def data_counts(self) -> dict[str, int]:
        return self._scored.counts()

    def left_out_ids(self) -> list[str]:
        return self._scored.blank

    @cached_property
    def _scored(self) -> Split:
        return read_examples(self.spec, self.split, self.options.columns())

    def files(self) -> list[Path]:
        return [self.path, *map(Path, self.spec.data.values())]

    def can_train(self) -> bool:
        return "train" in self.spec.data

    def training_examples(self) -> Sequence[RowExample]:
        if not self.can_train():
            raise UserError(f'{self.name} has no training split. Add train = "FILE" to its data.')
        return self.rows("train")


def task_from_file(target: str) -> list[type[FileTask]]:
    described = read_spec(user_path(target))
    for metric in described.metrics:
        scores_labels = described.prompting.labels and metric == "classification"
        if not (scores_labels or (found := find_metric(metric)).for_task_files):
            raise UserError(
                f"{described.name} asks for the metric {found.name or metric}, "
                "which does not score text."
            )

    class WithDefaults(Prompting):
        defaults = described.prompting.model_dump()

    class Described(FileTask):
        path = user_path(target)
        spec = described
        Options = WithDefaults
        name = described.name
        language = described.language
        splits = tuple(
            sorted(described.data, key=lambda split: (split != "test", split == "train"))
        )
        metrics = described.metrics
        group_column = described.group and column_name(described.group)

    return [Described]
