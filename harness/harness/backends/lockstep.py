"""Advancing many prompting generators together, one round of requests at a time."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from harness.backends.requests import Reply, Request, Steps
from harness.util.progress_bars import progress

T = TypeVar("T")

Round: TypeAlias = Mapping[int, Sequence[Request]]
"""What each unfinished generator asks, by its position."""


def in_lockstep(
    generators: Sequence[Steps[T]],
    answer: Callable[[Round], Mapping[int, Sequence[Reply]]],
    label: str,
) -> dict[int, T]:
    """Run generators together, and return their results by position.

    `answer` is given the requests of each round. A generator that it leaves out is abandoned.
    """
    returned: dict[int, T] = {}
    # A generator is started by sending it None.
    to_send: Mapping[int, Any] = dict.fromkeys(range(len(generators)))
    while to_send:
        asked: dict[int, Sequence[Request]] = {}
        # Writing a prompt can be slow too, where a model selects its context.
        with progress(f"{label} prompts", len(to_send)) as advance:
            for index, replies in to_send.items():
                try:
                    asked[index] = generators[index].send(replies)
                except StopIteration as finished:
                    returned[index] = finished.value
                advance(1)
        to_send = answer(asked) if asked else {}
    return returned
