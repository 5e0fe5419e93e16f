"""A way to make a new system from a task's training data and an old system."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from harness import options
from harness.backends.backend import Footprint
from harness.data.example import AnyExample
from harness.metrics.metric import Metric
from harness.recipes.tryout import Tryout
from harness.records.adaptation import Cost, Curve, Lever, Search
from harness.records.catalogue import ModelEntry
from harness.tasks.task import AnyTask
from harness.tasks.training import can_train
from harness.util.errors import UserError
from harness.util.hashing import Json


@dataclass(frozen=True)
class Job:
    task: AnyTask
    """Its `training_examples` leave out those that are also test examples."""
    metrics: Mapping[str, Metric]
    model: str
    """The parent, as `--model` named it."""
    entry: ModelEntry
    model_settings: options.Settings
    """Those that start with `model.`: the parent's defaults, and the user's."""
    open_tryout: Callable[[], Tryout]
    """For a recipe that leaves the parent frozen, and has to see how it answers."""


@dataclass(frozen=True)
class Outcome:
    """A new system is a model, with settings that are its defaults."""

    source: str | None
    """`BACKEND:TARGET`, or the name of a `System`. None is the parent, with all its files."""
    cost: Cost
    source_options: Mapping[str, Json] = field(default_factory=dict)
    """Model settings that go when a user names another source, such as a revision."""
    curves: Mapping[str, Curve] = field(default_factory=dict)
    counts: Mapping[str, int] = field(default_factory=dict)
    task_settings: Mapping[str, Json] = field(default_factory=dict)
    model_settings: Mapping[str, Json] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)
    """Model settings whose values are paths within the system's folder."""
    examples: Sequence[AnyExample] = ()
    texts: Iterable[str] = ()
    """With `examples`, what it has seen. A run that tests it on those is not ranked."""
    search: Search | None = None


class TrainingText(NamedTuple):
    source: str
    """A stage or a corpus."""
    held_out: bool
    text: str


class Memory(NamedTuple):
    """The bytes that weights take while a system is made, and when it runs."""

    making: float
    running: float


class Recipe(ABC):
    """Creating one prepares the data, and raises `UserError` for all that would fail later."""

    Options: ClassVar[type[options.Options]] = options.Options
    lever: ClassVar[Lever] = "model"
    seed_option: ClassVar[str] = ""
    """The option that a study's `seeds` set."""
    libraries: tuple[str, ...] = ()
    """The distributions whose versions are recorded."""

    def __init__(self, job: Job, options: options.Options) -> None:
        self.job = job
        self.options = options

    @classmethod
    def check(cls, job: Job, options: Any) -> None:
        """Raise `UserError` for what is wrong and needs no download to tell, as a study asks."""
        if not can_train(job.task):
            raise UserError("This task has no training split.")

    @classmethod
    def candidate_names(cls, options: Any) -> Sequence[str]:
        """Of a search, if they are known before it runs."""
        return ()

    @classmethod
    def memory(cls, parent: Footprint) -> Memory:
        return Memory(making=parent.bytes, running=parent.bytes)

    @abstractmethod
    def data(self) -> str:
        """A digest of what it learns from, which is the same for every model."""

    @abstractmethod
    def identity(self) -> dict[str, Json]:
        """All else, besides its options, that decides the system.

        Killed work is resumed, and a study takes a system as made, only if it is equal.
        """

    @abstractmethod
    def make(self, folder: Path, scratch: Path) -> Outcome:
        """Write the system's files to `folder`. `scratch` outlasts a kill, for checkpoints."""

    def training_text(self) -> Iterable[TrainingText]:
        """For `harness prepare`."""
        raise UserError("This recipe has no training text to write.")
