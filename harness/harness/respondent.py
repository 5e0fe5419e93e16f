"""An open model that can be asked again and again, through the reply cache."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from harness.backend import Backend
from harness.catalogue import ModelEntry
from harness.examples import Prediction
from harness.metric import Metric
from harness.options import MODEL_PREFIX, Settings
from harness.record import Call
from harness.requests import LogProbability, Reply, Request
from harness.runner import Solved, drive
from harness.task import Steps, Toolkit


@dataclass(frozen=True)
class Respondent:
    name: str
    entry: ModelEntry
    settings: Settings
    """Those that start with `model.`: its defaults, and the user's."""
    backend: Backend
    is_trained: bool = False
    """Whether it has learnt the answers of the tasks that it is asked."""

    def with_options(self, **changes: object) -> "Respondent":
        backend = self.backend
        changed = type(backend)(backend.target, backend.options.model_copy(update=changes))
        settings = {
            **self.settings,
            **{MODEL_PREFIX + key: value for key, value in changes.items()},
        }
        return replace(self, settings=settings, backend=changed)

    def toolkit(self, metrics: Mapping[str, Metric] | None = None) -> Toolkit:
        backend = self.backend
        return Toolkit(
            backend.count_tokens,
            backend.spare_tokens,
            metrics or {},
            backend.has_likelihoods,
            backend.classes,
            self.is_trained,
            backend.uses_chat,
            self.replies,
        )

    def solve(self, conversations: Sequence[Steps[Prediction[Any]]]) -> list[Solved]:
        return drive(conversations, self.backend, self.name)

    def replies(self, requests: Sequence[Request]) -> Sequence[Reply]:
        def at_once() -> Steps[Prediction[Sequence[Reply]]]:
            return Prediction((yield requests))

        [solved] = self.solve([at_once()])
        return [reply for _, reply in solved.calls]

    def recorded(self, request: Request, reply: Reply) -> Call:
        text = request.continuation if isinstance(request, LogProbability) else reply.raw
        return Call(request.stage, self.backend.render(request), text, reply.log_probability)

    def close(self) -> None:
        self.backend.close()
