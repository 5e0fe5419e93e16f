"""The capability that searches need: to know what they may change about a task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from harness.tasks.task import AnyTask


@dataclass(frozen=True)
class Handles:
    """The parts of a task that a search may change while the model stays frozen."""

    prompts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The settings that can be reworded. Each has its present text, and then any others to try."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """Each label's words, which the setting `labels.LABEL` changes."""
    fields: Sequence[str] = ()
    """The keys of an input whose texts can be edited."""
    main_field: str | None = None
    """The field that an editor changes by default."""
    rewriting: str | None = None
    """What a model is told when it rewrites the main field."""
    objectives: Sequence[str] = ()
    """The scores that a search tries to improve. By default, it is the headline."""


@runtime_checkable
class Searchable(Protocol):
    """A task whose prompts, label words or inputs a search can change."""

    def handles(self, classes: Sequence[str] = ()) -> Handles:
        """Return what a search may change. `classes` are the model's, if it is a classifier."""


def handles_of(task: AnyTask, classes: Sequence[str] = ()) -> Handles:
    """Return what a search can change about a task, which is nothing unless it is `Searchable`."""
    return task.handles(classes) if isinstance(task, Searchable) else Handles()
