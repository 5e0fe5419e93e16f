"""Whatever turns inputs into predictions without being prompted."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from harness import options
from harness.data.example import Prediction
from harness.tasks.task import AnyTask
from harness.util.hashing import Json


class System(ABC):
    """A baseline, a tagger or a pipeline, for one task. It is given inputs, and never their gold.

    Raise `UserError` from `__init__` for a task that the system cannot do.
    """

    Options: ClassVar[type[options.Options]] = options.Options
    libraries: ClassVar[tuple[str, ...]] = ()
    """The distributions whose versions a run records."""

    def __init__(self, task: AnyTask, options: options.Options) -> None:
        self.task = task
        self.options = options

    def identity(self) -> dict[str, Json]:
        """What the system is, as its runs record it. A study skips a run if it is equal."""
        return self.options.model_dump(mode="json")

    @abstractmethod
    def predict(self, inputs: Sequence[Any]) -> Sequence[Prediction[Any]]: ...
