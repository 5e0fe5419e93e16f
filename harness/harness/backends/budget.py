"""Counting the calls to all models within a block, and stopping at a budget."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from harness.backends.requests import Reply, Request
from harness.util.errors import UserError


class OverBudgetError(UserError):
    """More requests were made than `metering` allows."""


@dataclass
class Meter:
    """Counts requests, tokens and time.

    Each distinct request counts once, cached or not, so that a resumed search goes the same way.
    """

    budget: int | None = None
    prompt_tokens: int = 0
    reply_tokens: int = 0
    seconds: float = 0.0
    _asked: set[int] = field(default_factory=set)

    @property
    def calls(self) -> int:
        """The number of distinct requests."""
        return len(self._asked)

    @property
    def tokens(self) -> int:
        """The tokens of all prompts and replies."""
        return self.prompt_tokens + self.reply_tokens

    def admit(self, model: str, requests: Iterable[Request]) -> None:
        new = {hash((model, request)) for request in requests} - self._asked
        if self.budget is not None and self.calls + len(new) > self.budget:
            raise OverBudgetError(
                f"The budget is spent after {self.calls:,} model calls. "
                "Their replies are cached, so start again with a larger one."
            )

    def count(self, model: str, answered: Mapping[Request, Reply]) -> None:
        for request, reply in answered.items():
            if (key := hash((model, request))) not in self._asked:
                self._asked.add(key)
                self.prompt_tokens += reply.prompt_tokens
                self.reply_tokens += reply.reply_tokens
                self.seconds += reply.seconds


_running: ContextVar[tuple[Meter, ...]] = ContextVar("meters", default=())


@contextmanager
def metering(budget: int | None = None) -> Iterator[Meter]:
    """Count the requests to all models within the block, and allow at most `budget` of them.

    Blocks can be nested, and each then counts what is asked within it.
    """
    token = _running.set((*_running.get(), meter := Meter(budget)))
    try:
        yield meter
    finally:
        _running.reset(token)


def running_meters() -> tuple[Meter, ...]:
    return _running.get()
