"""The class that every recipe extends, with what it is given and what it returns."""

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
    """What a recipe is given: the task to learn from, and the parent model to start from."""

    task: AnyTask
    """The task. Its `training_examples` leave out those that are also test examples."""
    metrics: Mapping[str, Metric]
    """The task's metrics by name."""
    model: str
    """The parent, as `--model` named it."""
    entry: ModelEntry
    """The parent's catalogue entry."""
    model_settings: options.Settings
    """The settings that start with `model.`, from the parent's defaults and from the user."""
    open_tryout: Callable[[], Tryout]
    """Opens the parent, for a search that has to score candidates with it."""


@dataclass(frozen=True)
class Outcome:
    """What a recipe returns: the new system's model, its default settings and its cost."""

    source: str | None
    """`BACKEND:TARGET`, or the name of a `System`. None stands for the unchanged parent."""
    cost: Cost
    source_options: Mapping[str, Json] = field(default_factory=dict)
    """Model settings that hold only for this source, such as a revision."""
    curves: Mapping[str, Curve] = field(default_factory=dict)
    """The training curve of each stage."""
    counts: Mapping[str, int] = field(default_factory=dict)
    task_settings: Mapping[str, Json] = field(default_factory=dict)
    """The task settings that the new system uses by default."""
    model_settings: Mapping[str, Json] = field(default_factory=dict)
    """The model settings that it uses by default, without `model.` in front."""
    files: Mapping[str, str] = field(default_factory=dict)
    """Model settings whose values are paths within the system's folder."""
    examples: Sequence[AnyExample] = ()
    """The examples that it learnt from. A run that is scored on them is not ranked."""
    texts: Iterable[str] = ()
    """The running texts that it learnt from, which are checked in the same way."""
    search: Search | None = None
    """The candidates and the verdict, if the recipe is a search."""


class TrainingText(NamedTuple):
    """One text that a recipe trains on, as `harness prepare` writes it."""

    source: str
    """The name of the stage or the corpus that it comes from."""
    held_out: bool
    text: str


class Memory(NamedTuple):
    """The bytes that weights take while a system is made, and when it runs."""

    making: float
    running: float


class Recipe(ABC):
    """A way to make a new system from a parent model and a task's training data.

    A subclass defines `data`, `identity` and `make`. Its `__init__` prepares the data, and raises
    `UserError` for anything that would fail later.
    """

    Options: ClassVar[type[options.Options]] = options.Options
    """The recipe's options for `--set`."""
    lever: ClassVar[Lever] = "model"
    """What the recipe changes: the `model`, the `prompt` or the `data`."""
    seed_option: ClassVar[str] = ""
    """The option that a study's `seeds` set."""
    libraries: tuple[str, ...] = ()
    """The installed packages whose versions are recorded."""

    def __init__(self, job: Job, options: options.Options) -> None:
        self.job = job
        self.options = options

    @classmethod
    def check(cls, job: Job, options: Any) -> None:
        """Raise `UserError` for any problem that shows without a download. Studies call this."""
        if not can_train(job.task):
            raise UserError("This task has no training split.")

    @classmethod
    def candidate_names(cls, options: Any) -> Sequence[str]:
        """Return the names of a search's candidates, if they are known before it runs."""
        return ()

    @classmethod
    def memory(cls, parent: Footprint) -> Memory:
        """Estimate the memory that the weights need, for `study --dry-run`."""
        return Memory(making=parent.bytes, running=parent.bytes)

    @abstractmethod
    def data(self) -> str:
        """Return a digest of the data that it learns from. It must not depend on the model."""

    @abstractmethod
    def identity(self) -> dict[str, Json]:
        """Return everything besides the options and the data that decides the new system.

        If this changes, interrupted work starts afresh, and a study makes the system again.
        """

    @abstractmethod
    def make(self, folder: Path, scratch: Path) -> Outcome:
        """Do the work, and write the new system's files to `folder`.

        Keep checkpoints in `scratch`, which is still there after an interruption.
        """

    def training_text(self) -> Iterable[TrainingText]:
        """Return the texts that it would train on, for `harness prepare`."""
        raise UserError("This recipe has no training text to write.")
