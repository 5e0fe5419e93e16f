"""The `api:` backend, which generates and scores text on a server with OpenAI's protocol."""

import sys
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from harness import Backend, Footprint, Generate, LogProbability, Reply, Request, UserError
from harness.util import Json
from harness_plugins.backends.api.client import Client
from harness_plugins.backends.api.echo import PROBE, Echo, NoLikelihoodsError
from harness_plugins.backends.api.endpoint import find_endpoint, model_and_url
from harness_plugins.backends.api.errors import KeepsFailingError, RefusedError
from harness_plugins.backends.api.generation import TextGenerator
from harness_plugins.backends.api.options import ApiOptions
from harness_plugins.backends.api.sender import Sender, text_of
from harness_plugins.backends.api.server import Server

# Raise it with any change here that can change a reply, so that cached ones are not used.
BEHAVIOUR = 2
TEMPLATE_TOKENS_PER_TURN = 8
DECIDE_REPLIES = {"reasoning_tokens", "start_token", "body", "revision"}

R = TypeVar("R", bound=Request)


class ApiBackend(Backend):
    """A model behind an OpenAI-compatible server, named as `MODEL@BASE_URL`."""

    cache_name = "harness_plugins.api.backend:ApiBackend"
    Options = ApiOptions
    options: ApiOptions
    libraries = ("httpx2",)

    def __init__(self, target: str, options: ApiOptions) -> None:
        super().__init__(target, options)
        self._client = client = Client(find_endpoint(target, options.key_variable), options)
        self._server = Server(client, options.revision)
        self._sender = Sender(client, self._server.software, options)
        self._generator = TextGenerator(self._sender, options)
        self._echo = Echo(client, options)

    @classmethod
    def footprint(cls, target: str, parameters: int | None, options: Any) -> Footprint:
        model_and_url(target)  # So that a study refuses a password before it prints its plan.
        return Footprint(0, 0)

    def identity(self) -> dict[str, Json]:
        return {
            "model": self._client.endpoint.model,
            "url": self._client.endpoint.url,
            "loaded": self._server.loaded,
            **self.options.model_dump(mode="json", include=DECIDE_REPLIES),
            "chat": self._sender.chat,
            "behaviour": BEHAVIOUR,
        }

    def former_identities(self) -> list[dict[str, Json]]:
        # Version 0.1.0 let Ollama put its chat template around plain prompts.
        is_ollama = self._server.software.name == "ollama"
        return [] if is_ollama else [self.identity() | {"behaviour": 1}]

    def generate(self, requests: Sequence[Generate]) -> Iterator[Mapping[Generate, Reply]]:
        return self._answer(self._generator.generate, requests)

    def log_probabilities(
        self, requests: Sequence[LogProbability]
    ) -> Iterator[Mapping[LogProbability, Reply]]:
        return self._answer(self._echo.score, requests)

    def has_likelihoods(self) -> bool:
        if self.options.likelihoods is not None:
            return self.options.likelihoods
        return self._server.cached("likelihoods", lambda: self._client.once(self._echoes))

    def uses_chat(self, request: Request) -> bool:
        return isinstance(request, Generate) and self._sender.is_chat(request)

    def spare_tokens(self, request: Request) -> int:
        if self.options.context is None:
            return sys.maxsize
        text, answer = request.plain_text(), 1
        if isinstance(request, LogProbability):
            text += request.continuation
        elif isinstance(request, Generate):
            answer = request.max_tokens
        template = TEMPLATE_TOKENS_PER_TURN * (2 * len(request.history) + 2)
        return self.options.context - self.count_tokens(text) - template - answer

    def render(self, request: Request) -> str:
        if not self.uses_chat(request):
            return text_of(request)
        return "\n".join(f"{turn['role']}: {turn['content']}" for turn in request.messages())

    async def _echoes(self) -> bool:
        """Whether the server returns the log-probabilities of a prompt that it echoes."""
        try:
            await self._echo.probe()
        except (NoLikelihoodsError, KeepsFailingError) as error:
            if not isinstance(error, NoLikelihoodsError) or error.is_refusal:
                # An error says something about `echo` only if the model answers without it.
                await self._sender.probe(Generate(PROBE))
            return False
        return True

    def _answer(
        self, work: Callable[[R], Awaitable[Reply]], requests: Sequence[R]
    ) -> Iterator[dict[R, Reply]]:
        """Run `work` on all requests, the longest first, so that a small context shows at once."""
        if (spare := min(map(self.spare_tokens, requests))) < 0:
            raise UserError(
                f"A prompt and its answer take about {(self.options.context or 0) - spare} tokens, "
                f"and model.context is {self.options.context}."
            )
        self._server.check_unchanged()
        ordered = sorted(requests, key=lambda request: -len(request.plain_text()))
        last = time.perf_counter()
        for replies in self._client.each(partial(_naming_the_request, work), ordered):
            # Requests overlap, so each gets the time since the reply before it.
            seconds, last = time.perf_counter() - last, time.perf_counter()
            yield {
                r: replace(reply, seconds=seconds / len(replies)) for r, reply in replies.items()
            }


async def _naming_the_request(work: Callable[[R], Awaitable[Reply]], request: R) -> Reply:
    """Attach the request to a refusal of its prompt, so that the error names the example."""
    try:
        return await work(request)
    except RefusedError as refusal:
        refusal.request = request if refusal.is_about_the_body else None
        raise
