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
from harness.records.predictions import Predictions
from harness.records.run import Call, Prompting
from harness.tasks.task import AnyTask, Toolkit, dump
from harness.tasks.training import training_examples
from harness.util.errors import UserError
from harness.util.hashing import digest


@dataclass(frozen=True)
class ModelClient:
    """An open model, from `open_model`. Its requests are batched, cached and counted."""

    name: str
    entry: ModelEntry
    settings: Settings
    """The settings that start with `model.`, from its defaults and from the user."""
    backend: Backend
    is_trained: bool = False
    """Whether a recipe has trained it on the tasks that it is asked."""

    def with_options(self, **changes: object) -> "ModelClient":
        """Return the same model with some of its backend's options changed."""
        backend = self.backend
        changed = type(backend)(backend.target, backend.options.model_copy(update=changes))
        settings = {
            **self.settings,
            **{MODEL_PREFIX + key: value for key, value in changes.items()},
        }
        return replace(self, settings=settings, backend=changed)

    def toolkit(self, metrics: Mapping[str, Metric] | None = None) -> Toolkit:
        """Return what a task needs to write prompts for this model."""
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
        """Run generators like `Task.solve` together, and return their predictions and requests."""
        return drive(conversations, self.backend, self.name)

    def predict(
        self, task: AnyTask, metrics: Mapping[str, Metric], inputs: Sequence[Any]
    ) -> Predictions:
        """Prompt the model with some inputs of a task."""
        of_no_example: dict[Request, Reply] = {}

        def ask_and_keep(requests: Sequence[Request]) -> Sequence[Reply]:
            of_no_example.update(zip(requests, replies := self.replies(requests), strict=True))
            return replies

        toolkit = replace(self.toolkit(metrics), ask=ask_and_keep)
        solvers = [_until_filtered(task, task.solve(input, toolkit)) for input in inputs]
        solved = drive(
            solvers, self.backend, self.name, lambda at: _ids(task, [inputs[one] for one in at])
        )
        return self.as_predictions(solved, of_no_example)

    def as_predictions(
        self, solved: Sequence[Solved], other_replies: Mapping[Request, Reply]
    ) -> Predictions:
        """Combine the results of `solve`, and add the cost of replies that belong to no example."""
        replies = {**other_replies, **dict(call for _, calls in solved for call in calls)}
        return Predictions(
            model=self.name,
            predictions=[prediction for prediction, _ in solved],
            settings={},
            calls=[[self.recorded(*call) for call in calls] for _, calls in solved],
            replies=replies,
            prompting=self._prompting(replies),
        )

    def _prompting(self, calls: Mapping[Request, Reply]) -> Prompting | None:
        uses_chat = {
            "sent_as_chat" in reply.events or self.backend.uses_chat(request)
            for request, reply in calls.items()
        } - {None}
        if len(uses_chat) == 1:
            return "chat" if True in uses_chat else "plain"
        return "mixed" if uses_chat else None

    def replies(self, requests: Sequence[Request]) -> Sequence[Reply]:
        """Send requests, and return their replies in the same order."""

        def at_once() -> Steps[Prediction[Sequence[Reply]]]:
            return Prediction((yield requests))

        [solved] = self.solve([at_once()])
        return [reply for _, reply in solved.calls]

    def recorded(self, request: Request, reply: Reply) -> Call:
        """Return a request and its reply in the form that a run stores."""
        text = request.continuation if isinstance(request, LogProbability) else reply.raw
        return Call(request.stage, self.backend.render(request), text, reply.log_probability)

    def close(self) -> None:
        """Free the model's memory and connections."""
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
