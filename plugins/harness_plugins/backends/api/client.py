"""The HTTP client, with concurrent requests, rate limits and retries."""

import json
import logging
import random
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from typing import TypeVar

import anyio
import httpx2
from anyio.from_thread import start_blocking_portal

from harness import UserError
from harness.util import Json
from harness.util.network import advice_on, open_client
from harness_plugins.backends.api.endpoint import Endpoint
from harness_plugins.backends.api.errors import (
    KeepsFailingError,
    RefusedError,
    TransientError,
    content_of,
)
from harness_plugins.backends.api.limits import AdaptiveTimeout, RateLimiter
from harness_plugins.backends.api.options import ApiOptions

MOST_FAILURES = 12
FIRST_WAIT = 0.25
LONGEST_WAIT = 8
SECONDS_WORTH_A_WARNING = 15
SECONDS_TO_CONNECT = 15
SECONDS_FOR_STRAGGLERS = 30
NOT_ALLOWED = (401, 403)

T = TypeVar("T")
Item = TypeVar("Item")

log = logging.getLogger("harness")


class Client:
    """Sends requests to one endpoint.

    Its connections are open only during `each` or `once`, and so `ask` must be called in those.
    """

    def __init__(self, endpoint: Endpoint, options: ApiOptions) -> None:
        self.endpoint = endpoint
        self._options = options
        self._has_answered = False

    def each(
        self, work: Callable[[Item], Awaitable[T]], items: Sequence[Item]
    ) -> Iterator[dict[Item, T]]:
        """Run `work` on the items concurrently, and yield results as they arrive.

        After a failure, the requests that are under way still yield theirs before it is raised.
        """
        waiting = iter(items)
        running: dict[Future[T], Item] = {}

        def results(done: set[Future[T]]) -> dict[Item, T]:
            return {running.pop(one): one.result() for one in done if not one.exception()}

        # The event loop has a thread of its own, since a notebook runs one in this thread.
        with start_blocking_portal() as portal, portal.wrap_async_context_manager(self._opened()):
            while True:
                for item in islice(waiting, self._options.concurrency - len(running)):
                    running[portal.start_task_soon(work, item)] = item
                if not running:
                    return
                done = wait(running, return_when=FIRST_COMPLETED).done
                failure = next(filter(None, (one.exception() for one in done)), None)
                if failure:
                    portal.call(self._stop_waiting)
                    done = wait(running, SECONDS_FOR_STRAGGLERS).done
                yield results(done)
                if failure:
                    raise failure

    def once(self, work: Callable[[], Awaitable[T]]) -> T:
        """Run one coroutine with the client open, and return its result."""
        [found] = self.each(lambda _: work(), [None])
        return found[None]

    async def ask(
        self,
        path: str,
        body: Json,
        read: Callable[[dict[str, Json]], T],
        most_failures: int = MOST_FAILURES,
        extra_seconds: float = 0,
    ) -> T:
        """POST the body, or GET without one, and retry while the failure is transient.

        `read` parses the response, and can ask for a retry by raising `TransientError`. A reply
        that will be far longer than the others gets `extra_seconds` beyond the default timeouts.
        """
        await self._wait(0)
        deadline = anyio.current_time() + self._options.deadline
        if "deadline" not in self._options.model_fields_set:
            deadline += extra_seconds
        tries = failures = stalls = 0
        while True:
            tries += 1
            try:
                with self._timeout.limit(stalls, deadline, extra_seconds):
                    return read(await self._send(path, body))
            except TimeoutError:
                stalls += 1
                failure = TransientError("no reply in time")
            except TransientError as error:
                failure = error
            failures += not failure.is_rate_limit
            backoff = min(LONGEST_WAIT, FIRST_WAIT * 2 ** min(tries - 1, 10))
            pause = max(failure.wait or 0, backoff * random.uniform(0.5, 1))
            if failures >= most_failures or anyio.current_time() + pause > deadline:
                asked = f" It asks to wait {failure.wait:.0f} s." if failure.wait else ""
                raise KeepsFailingError(
                    f"{self.endpoint.url} keeps failing, last with {failure}.{asked} "
                    "The same command goes on from here."
                )
            if pause >= SECONDS_WORTH_A_WARNING:
                log.warning("Waiting %.0f s after %s.", pause, failure)
            if failure.is_rate_limit:
                self._rate_limiter.pause(pause)
            await self._wait(pause)

    async def get_info(self, path: str, body: Json = None) -> dict[str, Json]:
        """Read a page that only some servers have, such as `/props`. The others give `{}`."""
        try:
            return await self.ask(path, body, dict)
        except RefusedError as refusal:
            if refusal.status in NOT_ALLOWED:
                raise
            return {}

    async def _wait(self, seconds: float) -> None:
        """Sleep, and then wait for the rate limiter. Raises once another request has failed."""
        with anyio.CancelScope() as scope:
            self._waiting.add(scope)
            if not self._is_stopping:
                await anyio.sleep(seconds)
                await self._rate_limiter.acquire()
        self._waiting.remove(scope)
        if self._is_stopping:
            raise UserError("Another request has failed.")

    def _stop_waiting(self) -> None:
        self._is_stopping = True
        for scope in self._waiting:
            scope.cancel()

    async def _send(self, path: str, body: Json) -> dict[str, Json]:
        url, started = f"{self.endpoint.url}/{path}", time.perf_counter()
        try:
            # Not `json=`, which fails on a lone surrogate.
            response = await (
                self._http.post(url, content=json.dumps(body)) if body else self._http.get(url)
            )
        except httpx2.RequestError as error:
            cause = self.endpoint.without_key(str(error).rstrip(".") or type(error).__name__)
            never_connected = httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError
            if isinstance(error, never_connected) and not self._has_answered:
                advice = advice_on(error) or (
                    "Start the server, or check the address and any proxy that is set."
                )
                raise UserError(
                    f"Cannot connect to {self.endpoint.url} ({cause}). {advice}"
                ) from None
            raise TransientError(f"a broken connection ({cause})") from None
        self._has_answered = True
        content = content_of(response, self.endpoint)
        self._timeout.saw_reply(time.perf_counter() - started)
        return content

    def _opened(self) -> httpx2.AsyncClient:
        self._rate_limiter = RateLimiter(self._options.requests_per_minute)
        self._timeout = AdaptiveTimeout(self._options.timeout)
        self._waiting: set[anyio.CancelScope] = set()
        self._is_stopping = False
        key = self.endpoint.key
        self._http = open_client(
            httpx2.AsyncClient,
            headers={"Content-Type": "application/json"}
            | ({"Authorization": f"Bearer {key}"} if key else {}),
            follow_redirects=False,
            timeout=httpx2.Timeout(None, connect=SECONDS_TO_CONNECT),
            limits=httpx2.Limits(max_connections=None),
        )
        return self._http
