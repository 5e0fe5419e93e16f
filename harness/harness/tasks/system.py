"""Whatever turns inputs into predictions without being prompted."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from harness import options
from harness.backends.backend import Backend
from harness.backends.requests import Steps
from harness.backends.runner import drive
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
    def predict(self, inputs: Sequence[Any]) -> Sequence[Prediction[Any]]:
        """One prediction for each input, in the same order."""


class BackendSystem(System):
    """A system that asks a backend of its own, as a tagger does.

    Its requests are batched, cached, counted and resumed just as a prompted model's are.
    """

    backend: Backend

    @abstractmethod
    def solve(self, input: Any) -> Steps[Prediction[Any]]:
        """Yield lists of requests, receive their replies, and return the prediction."""

    def predict(self, inputs: Sequence[Any]) -> Sequence[Prediction[Any]]:
        solved = drive(list(map(self.solve, inputs)), self.backend, self.backend.target)
        return [prediction for prediction, _ in solved]
