"""Sending one generation request, to a server that may not take all of OpenAI's parameters."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from harness import Generate, Request
from harness.backends import FILTERED, after_reasoning
from harness.util import Json
from harness_plugins.backends.api import ollama
from harness_plugins.backends.api.client import MOST_FAILURES, Client
from harness_plugins.backends.api.completions import Completion
from harness_plugins.backends.api.constraints import Constraint
from harness_plugins.backends.api.errors import TOO_LONG, FilteredError, RefusedError
from harness_plugins.backends.api.options import ApiOptions
from harness_plugins.backends.api.software import Software

CHAT_ONLY = re.compile(r"\bis a chat model|chat/completions")
# What OpenAI and Azure answer, with a 400, where reasoning has used up the tokens.
OUTPUT_LIMIT = re.compile(r"output (token )?limit (was |is |has been )?reached", re.IGNORECASE)
TOO_MANY_TOKENS = re.compile(r"max_\w*tokens|too large")
# Some servers take no lower limit.
PROBE_TOKENS = 16
# A token or three can be a part of one character, or a control token that is not shown.
TOKENS_THAT_SHOW = 4
SLOW_TOKENS_PER_SECOND = 10
# Some servers answer a parameter that they do not know with a 500.
FAILURES_OF_A_TRIAL = 3


@dataclass(frozen=True)
class Response:
    """The outcome of one request to the server. A task's reply can take several."""

    raw: str = ""
    ran_out: bool = False
    reports_reasoning: bool = False
    prompt_tokens: int = 0
    reply_tokens: int = 0
    events: tuple[str, ...] = ()
    is_constrained: bool = False
    """A constraint has restricted its answer to the request's choices."""

    @property
    def answer(self) -> str:
        return after_reasoning(self.raw) or ""

    @property
    def has_reasoned(self) -> bool:
        return self.reports_reasoning or after_reasoning(self.raw) != self.raw

    @property
    def is_filtered(self) -> bool:
        return FILTERED in self.events


class Sender:
    """Builds request bodies, and from then on leaves out any parameter that the server rejects."""

    def __init__(self, client: Client, software: Software, options: ApiOptions) -> None:
        self.endpoint = client.endpoint
        self.software = software
        self.chat = False if options.chat is None and software.is_base else options.chat
        self._client = client
        self._options = options
        self._unsupported = {"max_tokens"} if software.name == "openai" else set()

    def is_chat(self, request: Request) -> bool:
        """Whether the request is meant for the chat endpoint."""
        return not request.verbatim if self.chat is None else self.chat

    def goes_as_chat(self, request: Request) -> bool:
        """Whether it is sent there, which it also is where the server has no other."""
        return self.is_chat(request) or "completions" in self._unsupported

    async def probe(self, request: Generate) -> Response:
        return await self.send(replace(request, max_tokens=PROBE_TOKENS))

    async def send(
        self,
        request: Generate,
        reasoning_tokens: int = 0,
        stops: Sequence[str] = (),
        constraint: Constraint | None = None,
        *,
        is_trial: bool = False,
    ) -> Response:
        budget: int | None = request.max_tokens + reasoning_tokens
        while True:
            body = self._body(request, budget, stops, constraint or {})
            is_native = "prompt" in body and self._has_raw_mode
            try:
                completion = await self._client.ask(
                    ollama.PATH if is_native else _path(body),
                    ollama.native(body) if is_native else body,
                    ollama.read if is_native else Completion.read,
                    FAILURES_OF_A_TRIAL if is_trial else MOST_FAILURES,
                    reasoning_tokens / SLOW_TOKENS_PER_SECOND,
                )
                return self._response(request, body, completion, is_native=is_native)
            except FilteredError:
                return Response(events=(FILTERED,))
            except RefusedError as refusal:
                if OUTPUT_LIMIT.search(refusal.detail):
                    return Response(ran_out=True, reports_reasoning=True)
                if is_native and refusal.status in (404, 405):
                    self._unsupported.add("raw")
                elif name := self._rejected_parameter(refusal, body):
                    self._unsupported.add(name)
                elif reasoning_tokens and budget and _is_over_a_limit(refusal):
                    budget = None  # The server's own limit is lower, so that one holds.
                else:
                    raise

    @property
    def _has_raw_mode(self) -> bool:
        return self.software.name == "ollama" and "raw" not in self._unsupported

    def _body(
        self, request: Generate, budget: int | None, stops: Sequence[str], constraint: Constraint
    ) -> dict[str, Json]:
        chat = self.goes_as_chat(request)
        is_renamed = chat and "max_tokens" in self._unsupported
        limit = {"max_completion_tokens" if is_renamed else "max_tokens": budget}
        optional = {"temperature": 0} | ({"stop": list(stops)} if stops else {})
        return {
            "model": self.endpoint.model,
            **({"messages": request.messages()} if chat else {"prompt": text_of(request)}),
            # A plain completion that names no limit gets 16 tokens, so there a null is sent.
            **(limit if budget or not chat else {}),
            **{name: value for name, value in optional.items() if name not in self._unsupported},
            **constraint,
            **self._options.body,
        }

    def _response(
        self, request: Generate, body: dict[str, Json], completion: Completion, *, is_native: bool
    ) -> Response:
        is_ollama = self.software.name == "ollama" or (
            completion.system_fingerprint == ollama.FINGERPRINT
        )
        is_templated = "messages" in body or (is_ollama and not is_native)
        events = {
            "sampled": body.get("temperature") != 0,
            "sent_as_chat": is_templated and not self.is_chat(request),
            FILTERED: completion.is_filtered,
        }
        shows_nothing = "messages" in body and completion.ran_out and not completion.raw
        return Response(
            # What came before the filter is no answer.
            raw="" if completion.is_filtered else completion.raw,
            ran_out=completion.ran_out and not completion.is_filtered,
            reports_reasoning=completion.reports_reasoning
            or (shows_nothing and request.max_tokens >= TOKENS_THAT_SHOW),
            prompt_tokens=completion.prompt_tokens,
            reply_tokens=completion.reply_tokens,
            events=tuple(event for event, happened in events.items() if happened),
        )

    def _rejected_parameter(self, refusal: RefusedError, body: dict[str, Json]) -> str | None:
        """The parameter or endpoint that the refusal is about, if we can do without it."""
        is_chat_only = refusal.status in (404, 405) or bool(CHAT_ONLY.search(refusal.detail))
        if "prompt" in body and self._options.chat is None and is_chat_only:
            return "completions"
        signs = {"stop": r"\bstop", "temperature": r"\btemperature\b"}
        if "messages" in body:
            signs["max_tokens"] = "max_completion_tokens"
        for name, sign in signs.items():
            is_ours = name in body and name not in self._options.body
            if is_ours and refusal.is_about_the_body and re.search(sign, refusal.detail):
                return name
        return None


def text_of(request: Request) -> str:
    """The prompt for a plain completion.

    It loses a final space, which belongs to the next token and would mislead the model.
    """
    return request.prompt if request.verbatim else request.plain_text().rstrip(" ")


def _path(body: dict[str, Json]) -> str:
    return "chat/completions" if "messages" in body else "completions"


def _is_over_a_limit(refusal: RefusedError) -> bool:
    detail = refusal.detail
    return refusal.is_about_the_body and bool(
        TOO_LONG.search(detail) or TOO_MANY_TOKENS.search(detail)
    )
