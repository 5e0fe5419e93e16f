"""What every backend must do, as a check that its own tests can call."""

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, TypeVar

from harness.backends.backend import Backend
from harness.backends.reasoning import after_reasoning
from harness.backends.requests import Exchange, Generate, LogProbability, Reply, Request
from harness.models.resolve import open_backend
from harness.options import Settings
from harness.util.errors import UserError

R = TypeVar("R", bound=Request)

SHORT = Generate("Die Hauptstadt von Frankreich ist", max_tokens=8)
WRITING = [
    SHORT,
    Generate("Où vont les élèves après l'école ? " * 12 + "Ils vont", max_tokens=8),
    Generate("drei", (Exchange("eins", "EINS"), Exchange("zwei", "ZWEI")), max_tokens=4),
    Generate('Größe: {x} %s \\ "</s>" 🙂\nAntwort:', max_tokens=1),
    Generate("Eins, zwei, drei,", max_tokens=8, stop=("a", "e", "i", "o", "u", ",")),
    Generate("Es war einmal", max_tokens=8, verbatim=True),
]
SPACE_AFTER = LogProbability("Antwort: ", continuation="Ja")
SPACE_BEFORE = LogProbability("Antwort:", continuation=" Ja")
START = LogProbability("", continuation="Der Zug kommt", running_text=True)
REST = LogProbability("Der Zug kommt", continuation=" heute später", running_text=True)
WHOLE = LogProbability("", continuation="Der Zug kommt heute später", running_text=True)
ENDED = replace(SPACE_BEFORE, whole_answer=True)
SCORING = [
    ENDED,
    SPACE_AFTER,
    SPACE_BEFORE,
    START,
    REST,
    WHOLE,
    LogProbability(WRITING[1].prompt, continuation=" à la maison"),
    LogProbability("Es war", continuation=" einmal", verbatim=True),
]


def check_backend(model: str, settings: Settings | None = None, *, rounding: float = 1e-4) -> None:
    """Test the backend of `--model MODEL`, and raise `AssertionError` at the first broken rule.

    `rounding` is how far two ways of computing one log-probability may differ. Raise it for a model
    in less than float32. A generated text may then also depend on its batch.
    """
    with closing(open_backend(model, settings)) as twin:
        identity = _as_json(twin.identity())
    with closing(open_backend(model, settings)) as backend:
        _require(_as_json(backend.identity()) == identity, "identity() is the same when reopened")
        _check_counting(backend)
        _check_writing(backend, exact=rounding <= 1e-4)
        if backend.has_likelihoods():
            _check_scoring(backend, rounding)
        else:
            _require(_refuses(backend.log_probabilities, [WHOLE]), "no likelihoods is a UserError")
        _require(_as_json(backend.identity()) == identity, "identity() is the same after answering")
        backend.close()


def _check_counting(backend: Backend) -> None:
    longer = replace(SHORT, prompt=SHORT.prompt * 9)
    counts = [backend.count_tokens(request.prompt) for request in (SHORT, longer)]
    _require(0 < counts[0] < counts[1], "count_tokens() grows with the text")
    spare = [backend.spare_tokens(request) for request in (SHORT, longer)]
    _require(spare[0] >= max(spare[1], 0), "spare_tokens() does not grow with the prompt")
    _require(SHORT.prompt in backend.render(SHORT), "render() shows the prompt")
    if backend.spare_tokens(endless := replace(SHORT, max_tokens=10**8)) < 0:
        _require(_refuses(backend.generate, [endless]), "a request too long is a UserError")


def _check_writing(backend: Backend, *, exact: bool) -> None:
    together = _answers(backend.generate, WRITING)
    for request, reply in together.items():
        _require(isinstance(reply.raw, str), "a reply's raw is a str")
        _require(request.prompt not in reply.raw, "a reply does not repeat its prompt")
        if after_reasoning(reply.raw) == reply.raw:
            _require(reply.reply_tokens <= request.max_tokens, "a reply keeps to max_tokens")
        if exact:
            alone = _answers(backend.generate, [request])[request]
            texts = {replace(each, stop=request.stop).text for each in (reply, alone)}
            _require(len(texts) == 1, "a text is the same alone as in a batch: decode greedily")


def _check_scoring(backend: Backend, rounding: float) -> None:
    def scores(requests: Sequence[LogProbability]) -> dict[LogProbability, Any]:
        answers = _answers(backend.log_probabilities, requests)
        return {request: reply.log_probability for request, reply in answers.items()}

    def near(one: float, other: float) -> bool:
        return math.isclose(one, other, abs_tol=rounding, rel_tol=rounding / 10)

    found = scores(SCORING)
    for request, value in found.items():
        _require(
            isinstance(value, float) and -math.inf < value <= 0,
            "a log-probability is a finite float, and at most 0",
        )
        alone = scores([request])[request]
        _require(near(value, alone), "a log-probability is the same alone as in a batch")
    _require(
        near(found[SPACE_AFTER], found[SPACE_BEFORE]),
        "a space counts the same at the end of the prompt as at the start of the continuation",
    )
    _require(
        found[ENDED] <= found[SPACE_BEFORE] + rounding,
        "an answer with its end is no more likely than its start",
    )
    _require(
        near(found[START] + found[REST], found[WHOLE]),
        "the log-probabilities of the parts of a running text add up to that of the whole",
    )


def _answers(
    method: Callable[[Sequence[R]], Iterable[Mapping[R, Reply]]], requests: Sequence[R]
) -> dict[R, Reply]:
    answered = [pair for replies in method(requests) for pair in replies.items()]
    _require(
        len(answered) == len(requests) and dict(answered).keys() == set(requests),
        "each request is answered once",
    )
    return dict(answered)


def _refuses(method: Callable[[Sequence[R]], Iterable[object]], requests: Sequence[R]) -> bool:
    try:
        list(method(requests))
    except UserError:
        return True
    return False


def _as_json(identity: object) -> str:
    try:
        return json.dumps(identity, sort_keys=True)
    except TypeError as error:
        raise AssertionError("The backend breaks a rule: identity() is JSON.") from error


def _require(holds: bool, rule: str) -> None:
    if not holds:
        raise AssertionError(f"The backend breaks a rule: {rule}.")
