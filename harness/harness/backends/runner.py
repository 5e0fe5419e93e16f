"""The runner, through which all requests go: it batches, caches, meters and counts them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from harness.backends.backend import Backend
from harness.backends.budget import running_meters
from harness.backends.cache import ReplyCache, open_cache
from harness.backends.lockstep import Round, in_lockstep
from harness.backends.requests import (
    FILTERED,
    Classify,
    Generate,
    LogProbability,
    Reply,
    Request,
    Steps,
    Tag,
)
from harness.data.example import Prediction
from harness.util.errors import UserError, some_of
from harness.util.progress_bars import progress


class Solved(NamedTuple):
    """One generator's prediction, with every request that it made and the reply to each."""

    prediction: Prediction[Any]
    calls: Sequence[tuple[Request, Reply]] = ()


def drive(
    solvers: Sequence[Steps[Prediction[Any]]],
    backend: Backend,
    label: str,
    ids_of: Callable[[Sequence[int]], Sequence[str]] = lambda places: (),
) -> list[Solved]:
    """Run generators on a backend, through the cache, and return what each one predicts.

    `ids_of` returns the ids of the examples at some positions, so that an error can name them.
    """
    calls: list[list[tuple[Request, Reply]]] = [[] for _ in solvers]

    def naming_errors(index: int) -> Steps[Prediction[Any]]:
        try:
            return (yield from solvers[index])
        except UserError as error:
            # An error at the very first prompt usually concerns the run, and not that example.
            _name(error, ids_of([index]) if index or calls[index] else ())
            raise

    def answer(asked: Round) -> dict[int, list[Reply]]:
        distinct = dict.fromkeys(request for requests in asked.values() for request in requests)
        try:
            answered = _answer(list(distinct), backend, cache, label)
        except UserError as error:
            causes = _causes(error, distinct, backend)
            _name(error, ids_of([at for at in asked if not causes.isdisjoint(asked[at])]))
            raise
        replies = {index: [answered[request] for request in asked[index]] for index in asked}
        for index, requests in asked.items():
            calls[index] += zip(requests, replies[index], strict=True)
        return replies

    identities = [backend.identity(), *backend.former_identities()]
    with open_cache(*([*backend.cache_name.split(":"), one] for one in identities)) as cache:
        predictions = in_lockstep(list(map(naming_errors, range(len(solvers)))), answer, label)
    return [Solved(_counted(predictions[index], made), made) for index, made in enumerate(calls)]


def _answer(
    requests: Sequence[Request], backend: Backend, cache: ReplyCache, label: str
) -> dict[Request, Reply]:
    for meter in running_meters():
        meter.admit(cache.model, requests)
    found = cache.get(requests)
    if missing := [request for request in requests if request not in found]:
        cache.check_writable()
        stages = ", ".join(sorted({request.stage for request in missing}))
        with progress(f"{label} {stages}".strip(), len(missing)) as advance:
            for replies in _ask(backend, missing):
                cache.put(replies)
                advance(len(replies))
        # Fresh replies are read back too, so that a first run and a resumed one cannot differ.
        found |= cache.get(missing)
    if len(found) < len(requests):
        raise RuntimeError(f"{type(backend).__name__} left a request unanswered.")
    answered = {
        request: replace(
            found[request],
            stop=request.stop if isinstance(request, Generate) else (),
            verbatim=request.verbatim,
        )
        for request in requests
    }
    for meter in running_meters():
        meter.count(cache.model, answered)
    return answered


def _ask(backend: Backend, requests: Sequence[Request]) -> Iterator[Mapping[Request, Reply]]:
    methods: dict[type[Request], Callable[[Any], Iterable[Mapping[Any, Reply]]]] = {
        Generate: backend.generate,
        LogProbability: backend.log_probabilities,
        Classify: backend.classify,
        Tag: backend.tag,
    }
    for kind, method in methods.items():
        if of_this_kind := [request for request in requests if isinstance(request, kind)]:
            yield from method(of_this_kind)


def _causes(error: UserError, requests: Iterable[Request], backend: Backend) -> set[object]:
    """The request that the backend blames, or else those that it cannot take."""

    def is_refused(request: Request) -> bool:
        # Requests that are shortened to fit are never refused for their length.
        if request.verbatim or isinstance(request, Classify | Tag):
            return False
        try:
            return backend.spare_tokens(request) < 0
        except UserError:
            return True

    return {error.request} if error.request else {one for one in requests if is_refused(one)}


def _name(error: UserError, ids: Sequence[str]) -> None:
    if ids:
        error.args = (f"Example{'s' * (len(ids) > 1)} {some_of(list(map(repr, ids)))}: {error}",)


def _counted(
    prediction: Prediction[Any], calls: Iterable[tuple[Request, Reply]]
) -> Prediction[Any]:
    counts = Counter(prediction.counts)
    for request, reply in calls:
        # The task's own count wins, since only it knows whether a reply was of use.
        if "empty" not in prediction.counts:
            counts["empty"] += isinstance(request, Generate) and not reply.text
        if "cut_off" not in prediction.counts:
            counts["cut_off"] += reply.cut_off
        for event in reply.events:
            counts[event] = 1
    if counts[FILTERED]:
        counts["empty"] = counts["unparsed"] = counts["cut_off"] = 0
    return replace(prediction, counts=counts)
