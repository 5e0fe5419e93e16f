"""The capability that searches need: to know what they may change about a task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from harness.tasks.task import AnyTask


@dataclass(frozen=True)
class Handles:
    """What recipes can change about a task while the model stays as it is."""

    prompts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Settings that can be reworded, each with its present text and then any others to try."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """Each label's words, which the setting `labels.LABEL` changes."""
    fields: Sequence[str] = ()
    """The keys of an input whose texts can be edited."""
    main_field: str | None = None
    rewriting: str | None = None
    """What a model is told when it rewrites the main field."""
    objectives: Sequence[str] = ()
    """The scores that a search raises, if not the headline."""


@runtime_checkable
class Searchable(Protocol):
    """A task whose prompts, label words or inputs a search can change."""

    def handles(self, classes: Sequence[str] = ()) -> Handles:
        """`classes` are the model's, if it is a classifier."""


def handles_of(task: AnyTask, classes: Sequence[str] = ()) -> Handles:
    """What a search can change about the task, which is nothing unless it is `Searchable`."""
    return task.handles(classes) if isinstance(task, Searchable) else Handles()
