"""The ways to get an answer from a prompted model. Each is set up once for a model."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from harness import Exchange, Generate, LogProbability, Prediction, Reply, Request, Steps, Toolkit
from harness.data import PROBABILITIES
from harness.metrics import Array
from harness_tasks.kinds import limits, template
from harness_tasks.kinds.calibration import label_bias
from harness_tasks.kinds.options import Prompting
from harness_tasks.kinds.replies import LabelReader

ASK_AGAIN = "Reply with exactly one of these, and nothing else: {}"
# This stands in for minus infinity, from which calibration could subtract nothing.
LEAST_LOG_PROBABILITY = -1e4


class Method(ABC):
    def __init__(self, options: Prompting) -> None:
        self._options = options

    def solve(
        self, prompt: str, shots: Sequence[Exchange], toolkit: Toolkit
    ) -> Steps[Prediction[str]]:
        requests = self._fitted(prompt, shots, toolkit)
        prediction = yield from self._predict(requests, toolkit)
        truncated = len(requests[0].history) < len(shots)
        return replace(prediction, counts={"truncated": truncated, **prediction.counts})

    def _fitted(
        self, prompt: str, shots: Sequence[Exchange], toolkit: Toolkit
    ) -> Sequence[Request]:
        """Return the requests with as many of the shots as the model's context has room for."""
        for count in range(len(shots), 0, -1):
            if all(map(toolkit.fits, requests := self._requests(prompt, tuple(shots[:count])))):
                return requests
        return self._requests(prompt, ())

    @abstractmethod
    def _requests(self, prompt: str, history: tuple[Exchange, ...]) -> Sequence[Request]: ...

    @abstractmethod
    def _predict(self, requests: Sequence[Request], toolkit: Toolkit) -> Steps[Prediction[str]]: ...


class LikeliestLabel(Method):
    def __init__(self, options: Prompting) -> None:
        super().__init__(options)
        self._bias: Array = np.zeros(len(options.labels))
        self._counts: dict[str, int] = {}

    def calibrate(
        self, probes: Sequence[tuple[str, str]], shots: Sequence[Exchange], toolkit: Toolkit
    ) -> None:
        """`probes` are prompts, each with its gold label if it has one."""
        asked = [(self._fitted(prompt, shots, toolkit), gold) for prompt, gold in probes]
        fitting = [(requests, gold) for requests, gold in asked if all(map(toolkit.fits, requests))]
        assert toolkit.ask
        replies = toolkit.ask([request for requests, _ in fitting for request in requests])
        scores = _log_probabilities(replies).reshape(len(fitting), len(self._bias))
        # A content filter can withhold some.
        known = np.flatnonzero(~np.isnan(scores).any(axis=1))
        if golds := [fitting[at][1] for at in known]:
            self._bias = label_bias(golds, scores[known])
            self._counts = {"calibrated_on_placeholders": "" in golds}

    def _requests(self, prompt: str, history: tuple[Exchange, ...]) -> Sequence[Request]:
        space = "" if prompt[-1:].isspace() else " "
        return [
            LogProbability(prompt, history, continuation=space + words, whole_answer=True)
            for words in self._options.labels.values()
        ]

    def _predict(self, requests: Sequence[Request], toolkit: Toolkit) -> Steps[Prediction[str]]:
        replies = yield requests
        scores = _log_probabilities(replies) - self._bias
        return likeliest(self._options.labels, scores.round(9), self._counts)


class _Written(Method):
    def __init__(self, options: Prompting, answers: Collection[str], toolkit: Toolkit) -> None:
        super().__init__(options)
        self._budget = options.max_tokens or limits.token_budget(answers, toolkit.count_tokens)
        self._stop = options.stop
        self._is_chat = toolkit.uses_chat(Generate(options.prompt))
        self._runs_on = bool(options.shots) and not self._is_chat
        if options.shots and not self._stop:
            stops = limits.next_prompt_stops(options.prompt, answers)
            # A chat model ends its own answer, so a mere blank line must not end it.
            self._stop = () if self._is_chat and stops == (limits.BLANK_LINE,) else stops

    def _requests(self, prompt: str, history: tuple[Exchange, ...]) -> Sequence[Generate]:
        choices = tuple(self._options.labels.values())
        return [
            Generate(prompt, history, max_tokens=self._budget, stop=self._stop, choices=choices)
        ]


class WrittenText(_Written):
    def _fitted(
        self, prompt: str, shots: Sequence[Exchange], toolkit: Toolkit
    ) -> Sequence[Request]:
        """A budget that we chose gives way to the model's context."""
        [request] = super()._fitted(prompt, shots, toolkit)
        assert isinstance(request, Generate)
        if self._options.max_tokens or self._budget == limits.LEAST_TOKENS:
            return [request]
        room = self._budget + min(toolkit.spare_tokens(request), 0)
        return [replace(request, max_tokens=max(room, limits.LEAST_TOKENS))]

    def _predict(self, requests: Sequence[Request], toolkit: Toolkit) -> Steps[Prediction[str]]:
        [reply] = yield requests
        if self._stop or not self._runs_on:
            return Prediction(reply.text)
        answer = limits.before_next_prompt(reply.text, self._options.prompt)
        return Prediction(answer, {"cut_off": reply.cut_off and answer == reply.text})


class WrittenLabel(_Written):
    def __init__(self, options: Prompting, reader: LabelReader, toolkit: Toolkit) -> None:
        super().__init__(options, options.labels.values(), toolkit)
        self._reader = reader
        listed = ASK_AGAIN.format(", ".join(options.labels.values()))
        # A base model needs the prompt's own cue, such as "Answer:".
        self._question = f"{listed}\n{template.ending(options.prompt)}".strip()

    def _predict(self, requests: Sequence[Request], toolkit: Toolkit) -> Steps[Prediction[str]]:
        [request] = requests
        [reply] = yield requests
        counts: dict[str, int] = {"label_from_generated_text": True}
        label = self._label_in(reply)
        if reply.text and not label:
            history = (*request.history, Exchange(request.prompt, reply.text))
            # The earliest shots go first.
            tries = (self._requests(self._question, history[at:])[0] for at in range(len(history)))
            if again := next(filter(toolkit.fits, tries), None):
                [reply] = yield [again]
                label = self._label_in(reply)
                counts["asked_again"] = True
        counts["cut_off"] = reply.cut_off and not label
        counts["unparsed"] = bool(reply.text) and not label
        return Prediction(label, counts)

    def _label_in(self, reply: Reply) -> str:
        has_conclusion = not reply.cut_off and self._is_chat is not False
        label = self._reader.read(reply.text, has_conclusion=has_conclusion)
        return "" if label and reply.cut_off and self._reader.begins_another(label) else label


def likeliest(
    labels: Collection[str], log_probabilities: ArrayLike, counts: Mapping[str, int]
) -> Prediction[str]:
    scores = np.maximum(log_probabilities, LEAST_LOG_PROBABILITY)
    assert not np.isnan(scores).any()
    shares = np.exp(scores - scores.max())
    probabilities = dict(zip(labels, (shares / shares.sum()).tolist(), strict=True))
    return Prediction(list(labels)[scores.argmax()], counts, {PROBABILITIES: probabilities})


def _log_probabilities(replies: Sequence[Reply]) -> Array:
    scores = np.array([reply.log_probability for reply in replies], dtype=float)
    return scores.clip(min=LEAST_LOG_PROBABILITY)
