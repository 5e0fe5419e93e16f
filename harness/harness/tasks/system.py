"""Systems that turn inputs into predictions without the task's prompts."""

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
    """A predictor for one task that needs no prompts, such as a baseline or a tagger.

    It is given inputs, and never their gold. Raise `UserError` from `__init__` for a task that the
    system cannot do.
    """

    Options: ClassVar[type[options.Options]] = options.Options
    """The system's options, which users set with `--set model.NAME=VALUE`."""
    libraries: ClassVar[tuple[str, ...]] = ()
    """The installed packages whose versions a run records."""

    def __init__(self, task: AnyTask, options: options.Options) -> None:
        self.task = task
        self.options = options

    def identity(self) -> dict[str, Json]:
        """Return all that decides the predictions. A study repeats a run if this has changed."""
        return self.options.model_dump(mode="json")

    @abstractmethod
    def predict(self, inputs: Sequence[Any]) -> Sequence[Prediction[Any]]:
        """Return one prediction for each input, in the same order."""


class BackendSystem(System):
    """A system that asks a backend of its own, as a tagger does.

    Its requests are batched, cached, counted and resumed just as a prompted model's are.
    """

    backend: Backend
    """The backend that answers its requests. Set it in `__init__`."""

    @abstractmethod
    def solve(self, input: Any) -> Steps[Prediction[Any]]:
        """Yield lists of requests, receive their replies, and return the prediction."""

    def predict(self, inputs: Sequence[Any]) -> Sequence[Prediction[Any]]:
        """Run `solve` for all inputs, and return their predictions."""
        solved = drive(list(map(self.solve, inputs)), self.backend, self.backend.target)
        return [prediction for prediction, _ in solved]
