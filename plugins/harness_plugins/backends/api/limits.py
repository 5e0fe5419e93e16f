"""Rate limits and timeouts."""

from collections.abc import Iterator
from contextlib import contextmanager

import anyio

FIRST_TIMEOUT = 300
SHORTEST_TIMEOUT = 20
TIMES_THE_SLOWEST = 10
GROWTH_AFTER_A_STALL = 3


class RateLimiter:
    """Spaces out all requests by the user's limit, and by the pauses that the server asks for."""

    def __init__(self, requests_per_minute: float | None) -> None:
        self._interval = 60 / requests_per_minute if requests_per_minute else 0
        self._next = 0.0
        self._queue = anyio.Lock()

    async def acquire(self) -> None:
        async with self._queue:
            while anyio.current_time() < self._next:
                await anyio.sleep_until(self._next)
            self._next = anyio.current_time() + self._interval

    def pause(self, seconds: float) -> None:
        self._next = max(self._next, anyio.current_time() + seconds)


class AdaptiveTimeout:
    """A timeout that follows the slowest reply so far, since none suits both cloud and laptop."""

    def __init__(self, timeout: float | None) -> None:
        self._is_fixed = timeout is not None
        self._seconds = timeout or FIRST_TIMEOUT
        self._slowest = 0.0
        self._waiting: dict[anyio.CancelScope, tuple[float, int, float]] = {}

    @contextmanager
    def limit(self, stalls: int, deadline: float, extra_seconds: float) -> Iterator[None]:
        """Raise `TimeoutError` if the block takes too long, even while a server trickles bytes."""
        with anyio.fail_after(None) as scope:
            started = anyio.current_time() + (0 if self._is_fixed else extra_seconds)
            self._waiting[scope] = (started, stalls, deadline)
            self._set_deadline(scope)
            try:
                yield
            finally:
                del self._waiting[scope]

    def saw_reply(self, seconds: float) -> None:
        if not self._is_fixed and seconds > self._slowest:
            self._slowest = seconds
            self._seconds = max(SHORTEST_TIMEOUT, TIMES_THE_SLOWEST * seconds)
            for scope in self._waiting:
                self._set_deadline(scope)

    def _set_deadline(self, scope: anyio.CancelScope) -> None:
        started, stalls, deadline = self._waiting[scope]
        factor = 1 if self._is_fixed else GROWTH_AFTER_A_STALL**stalls
        scope.deadline = min(deadline, started + self._seconds * factor)
