"""The task that a declaration describes."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar, TypeVar

from harness import UserError
from harness.data import LocalFile
from harness.registry import find_metric
from harness.tasks import TaskInfo
from harness.util import user_path
from harness_tasks.kinds.options import Prompting
from harness_tasks.kinds.shots import RowExample
from harness_tasks.kinds.task import SAMPLE_TRAINING, TemplateTask
from harness_tasks.taskfile.declaration import Declaration, read_declaration
from harness_tasks.taskfile.examples import Split, read_examples


class DeclaredTask(TemplateTask):
    """The base of task files and of the catalogue. `declare` makes the subclass for one task."""

    Options: ClassVar[type[Prompting]] = Prompting
    declaration: ClassVar[Declaration]

    def __init__(self, options: Prompting, split: str | None = None) -> None:
        if given_away := set(options.columns()) & set(self.declaration.target):
            raise UserError(f"The prompt of {self.name} shows the target {{{given_away.pop()}}}.")
        super().__init__(options, split)
        if options.shots and not self.can_train():
            raise UserError(
                f'shots needs training rows: add train = "FILE" to the data of {self.name}.'
            )

    def rows(self, split: str) -> Sequence[RowExample]:
        return (self._scored if split == self.split else self.read(split)).examples

    def read(self, split: str) -> Split:
        path = self.declaration.data[split].path()
        return read_examples(self.declaration, path, self.options.columns())

    def data_counts(self) -> dict[str, int]:
        return self._scored.counts()

    def unranked(self) -> list[str]:
        return ["train"] if self.split == self.declaration.train_split else super().unranked()

    @property
    def training_split(self) -> str:
        stands_in = self.split == "sample" and SAMPLE_TRAINING in self.declaration.data
        return SAMPLE_TRAINING if stands_in else self.declaration.train_split

    def can_train(self) -> bool:
        return self.training_split in self.declaration.data

    def training_examples(self) -> Sequence[RowExample]:
        if not self.can_train():
            raise UserError(f'{self.name} has no training split. Add train = "FILE" to its data.')
        return super().training_examples()

    @cached_property
    def _scored(self) -> Split:
        return self.read(self.split)


class FileTask(DeclaredTask):
    """A user's task, whose files a study must send to other machines."""

    path: ClassVar[Path]

    def files(self) -> list[Path]:
        sources = self.declaration.data.values()
        return [self.path, *(source.file for source in sources if isinstance(source, LocalFile))]

    def has_only_local_data(self) -> bool:
        return all(isinstance(source, LocalFile) for source in self.declaration.data.values())

    def left_out_ids(self) -> list[str]:
        return [*self._scored.blank, *(self._scored.several_labels or ())]


Declared = TypeVar("Declared", bound=DeclaredTask)


def declare(declaration: Declaration, base: type[Declared]) -> type[Declared]:
    """Make the subclass of `base` that has the declaration's facts, and its prompt as defaults."""
    defaults = {"defaults": declaration.prompting.model_dump(), "__module__": __name__}
    attributes = {fact: getattr(declaration, fact) for fact in TaskInfo.model_fields} | {
        "__module__": base.__module__,
        "declaration": declaration,
        "name": declaration.name,
        "Options": type("Options", (base.Options,), defaults),
        "input_columns": declaration.input_columns,
        "group_column": declaration.group,
    }
    return type(base.__name__, (base,), attributes)


def task_from_file(target: str) -> list[type[FileTask]]:
    """Read the task that `--task FILE.toml` names."""
    declaration = read_declaration(user_path(target))
    for metric in declaration.metrics:
        scores_labels = declaration.prompting.labels and metric == "classification"
        if not (scores_labels or (found := find_metric(metric)).for_task_files):
            raise UserError(
                f"{declaration.name} asks for the metric {found.name or metric}, "
                "which does not score text."
            )
    task = declare(declaration, FileTask)
    task.path = user_path(target)
    return [task]
