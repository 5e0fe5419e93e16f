"""A task's declaration, as a user's task file or a file of the catalogue states it."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from harness import UserError, unknown
from harness.data import LocalFile, Source, read_toml, remote_source
from harness.tasks import TaskInfo
from harness.util import Json, at, user_path
from harness_tasks.kinds.options import Column, Columns, Prompting, Text, Verbatim
from harness_tasks.kinds.task import SAMPLE_TRAINING, TemplateTask
from harness_tasks.readers.tables import Layout

DEFAULT_METRICS = ("exact_match",)
DERIVED = ("version", "splits", "prompting")
HOSTS = ("url", "github", "huggingface")
PINS = ("sha256", "commit", "revision")


class Declaration(TaskInfo, Layout):
    """A task's facts, with its data and its prompt. See docs/reference/task-files.md."""

    name: Text
    description: str = ""
    data: dict[Text, Source]
    train_split: Text = "train"
    inputs: Columns = ()
    target: Annotated[Columns, Field(min_length=1)]
    group: Column | None = None
    label_names: tuple[Text, ...] = ()
    label_separator: Verbatim | None = None
    prompting: Prompting

    @property
    def input_columns(self) -> tuple[str, ...]:
        """Empty if `inputs` is. The group is one of them, since shots are chosen by it."""
        return self.inputs and tuple(dict.fromkeys([*self.inputs, *filter(None, [self.group])]))

    @model_validator(mode="after")
    def _columns_fit_together(self) -> Self:
        if self.group in self.target:
            raise ValueError("The group cannot be the target. It names what was sampled")
        if set(self.inputs) & set(self.target):
            raise ValueError("The target cannot be one of the inputs")
        if len(set(self.columns)) < len(self.columns):
            raise ValueError("columns: a name comes twice")
        if "train_split" in self.model_fields_set and self.train_split not in self.data:
            raise ValueError(f"train_split: {unknown('split', self.train_split, self.data)}")
        return self

    @model_validator(mode="after")
    def _labels_fit_together(self) -> Self:
        labels = self.prompting.labels
        if labels and len(self.target) > 1:
            raise ValueError("With labels, give one target")
        if not labels and (self.label_names or self.label_separator):
            raise ValueError("label_names and label_separator need labels")
        if unlisted := [name for name in self.label_names if name not in labels]:
            raise ValueError(f"label_names: {unknown('label', unlisted[0], labels)}")
        return self


def read_declaration(path: Path) -> Declaration:
    """Read and validate a TOML file. None of the data that it names is read."""
    written = read_toml(path)
    known = {*Declaration.model_fields, *Prompting.model_fields, "source"}.difference(DERIVED)
    with at(str(path)):
        for key in written:
            if key not in known:
                raise unknown("key", key, known)
        prompting = Prompting.model_validate(
            {key: written[key] for key in Prompting.model_fields if key in written}
        )
        data = _sources(written.get("data"), written.get("source", {}), path.parent)
        if isinstance(written.get("metrics"), str):
            written["metrics"] = [written["metrics"]]
        derived = {"version": TemplateTask.version, "splits": _splits(data), "prompting": prompting}
        declared = Declaration.model_validate(
            {"name": path.stem, **written, "data": data, **derived}
        )
    listed = [_beside(path, metric) for metric in declared.metrics]
    metrics = ["classification", *listed] if prompting.labels else listed or DEFAULT_METRICS
    return declared.model_copy(update={"metrics": tuple(dict.fromkeys(metrics))})


def _sources(data: Json, shared: Json, folder: Path) -> dict[str, Source]:
    if not data or not isinstance(data, str | dict):
        raise UserError('data: Name a file for each split, as in data = { test = "test.csv" }.')
    if isinstance(data, str) or data.keys() & PINS:
        data = {"test": data}
    if not isinstance(shared, dict):
        raise UserError('source: This must be a table, as in source = { github = "OWNER/NAME" }.')
    if shared and all(isinstance(written, str) for written in data.values()):
        raise UserError('source: No split uses it. Name its files as test.file = "PATH" in data.')
    sources = {}
    for split, written in data.items():
        with at(f"data.{split}"):
            sources[split.strip()] = _source(written, shared, folder)
    return sources


def _source(written: Json, shared: dict[str, Json], folder: Path) -> Source:
    if isinstance(written, dict):
        return remote_source(written if written.keys() & HOSTS else shared | written)
    if not isinstance(written, str) or not written.strip():
        raise UserError("This must be a file's path, or a table that names a download.")
    if written.strip().startswith(("http://", "https://")):
        raise UserError('A URL needs its digest. Write { url = "URL", sha256 = "DIGEST" }.')
    return LocalFile(file=folder / user_path(written.strip()))


def _splits(data: Collection[str]) -> list[str]:
    """The default split comes first. The sample's training rows are not a split of their own."""
    scored = [split for split in data if split != SAMPLE_TRAINING or "sample" not in data]
    return sorted(scored, key=lambda split: (split != "test", split == "train"))


def _beside(task_file: Path, metric: str) -> str:
    """A metric such as `evaluate:FOLDER` has its path relative to the task file, as data has."""
    kind, _, target = metric.partition(":")
    path = task_file.parent / user_path(target)
    return f"{kind}:{path.resolve()}" if target and path.exists() else metric
