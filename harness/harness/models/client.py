"""An open model that can be asked again and again, through the reply cache."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, get_origin

from harness.backends.backend import Backend
from harness.backends.requests import FILTERED, Generate, LogProbability, Reply, Request, Steps
from harness.backends.runner import Solved, drive
from harness.data.example import Prediction, unedited
from harness.metrics.metric import Metric
from harness.options import MODEL_PREFIX, Settings
from harness.records.catalogue import ModelEntry
from harness.records.run import Call, Prompting
from harness.tasks.task import AnyTask, Toolkit, dump
from harness.tasks.training import training_examples
from harness.util.errors import UserError
from harness.util.hashing import digest


@dataclass(frozen=True)
class ModelClient:
    name: str
    entry: ModelEntry
    settings: Settings
    """Those that start with `model.`: its defaults, and the user's."""
    backend: Backend
    is_trained: bool = False
    """Whether it has learnt the answers of the tasks that it is asked."""

    def with_options(self, **changes: object) -> "ModelClient":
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

    def predict(self, task: AnyTask, toolkit: Toolkit, inputs: Sequence[Any]) -> list[Solved]:
        solvers = [_until_filtered(task, task.solve(input, toolkit)) for input in inputs]
        return drive(
            solvers, self.backend, self.name, lambda at: _ids(task, [inputs[one] for one in at])
        )

    def prompting(self, calls: Mapping[Request, Reply]) -> Prompting | None:
        uses_chat = {
            "sent_as_chat" in reply.events or self.backend.uses_chat(request)
            for request, reply in calls.items()
        } - {None}
        if len(uses_chat) == 1:
            return "chat" if True in uses_chat else "plain"
        return "mixed" if uses_chat else None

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


def _until_filtered(task: AnyTask, steps: Steps[Prediction[Any]]) -> Steps[Prediction[Any]]:
    """An example scores 0 once any of its replies is withheld, and nothing more is asked."""
    replies: Any = None
    try:
        while True:
            requests = steps.send(replies)
            replies = yield requests
            if withheld := [
                r for r, reply in zip(requests, replies, strict=True) if FILTERED in reply.events
            ]:
                if (blank := _blank_output(task)) is not None:
                    return Prediction(blank)
                if not all(isinstance(request, Generate) for request in withheld):
                    raise UserError("A content filter withheld a likelihood that the score needs.")
    except StopIteration as finished:
        prediction: Prediction[Any] = finished.value
        return prediction


def _blank_output(task: AnyTask) -> Any:
    """An output that scores 0. None if the task's type of output has none."""
    return {str: "", list: []}.get(get_origin(task.output_type) or task.output_type)


def _ids(task: AnyTask, inputs: Sequence[Any]) -> list[str]:
    """A model is given no ids, so they are looked up when an error needs them."""

    def key(input: Any) -> str:
        return digest(dump(task.input_type, unedited(input)))

    wanted = set(map(key, inputs))
    for examples in (task.examples, partial(training_examples, task)) if wanted else ():
        with suppress(UserError):
            if ids := [example.id for example in examples() if key(example.input) in wanted]:
                return ids
    return []
