"""Log-probabilities of a given text, from a server that echoes a prompt with them, as vLLM does."""

import math
import re
from typing import NamedTuple

import numpy as np
from cachetools import FIFOCache
from pydantic import BaseModel, ValidationError

from harness import LogProbability, Reply, UserError
from harness.backends import FILTERED
from harness_plugins.backends.api.client import MOST_FAILURES, Client
from harness_plugins.backends.api.completions import Completion
from harness_plugins.backends.api.errors import TOO_LONG, FilteredError, RefusedError
from harness_plugins.backends.api.options import ApiOptions
from harness_plugins.backends.api.sender import text_of

NOT_OFFERED = (400, 404, 405, 422, 501)
CACHED_CONTEXTS = 256
PROBE = "Der Zug kommt heute später an"
# Some servers answer `echo` with a 500, so the probe gives up sooner.
PROBE_FAILURES = 8
# The most that OpenAI's protocol allows.
MOST_ALTERNATIVES = 5
ENDING = re.compile(r"\n+|</s>|<eos>|<end_of_turn>|<\|\w*(end|eot|eos)\w*\|>")


class NoLikelihoodsError(UserError):
    """The server cannot return the log-probabilities of a given text."""

    def __init__(self, url: str, why: str, *, is_refusal: bool = False) -> None:
        self.is_refusal = is_refusal
        super().__init__(
            f"{url} cannot give the log-probabilities of a text, which this task needs: {why}. "
            "Use a server that can, such as vLLM, or run the model with hf: or gguf:."
        )


class _Logprobs(BaseModel):
    tokens: list[str]
    token_logprobs: list[float | None]
    top_logprobs: list[dict[str, float] | None] | None = None


class _Token(NamedTuple):
    text: str
    log_probability: float | None
    likeliest: dict[str, float]


class Echo:
    """Scores a continuation by echoing the context with it and without it, and comparing tokens.

    Servers also give each token's offset, but miscount start tokens and split characters there.
    """

    def __init__(self, client: Client, options: ApiOptions) -> None:
        self._client = client
        self._options = options
        self._contexts: FIFOCache[str, list[_Token]] = FIFOCache(CACHED_CONTEXTS)

    async def probe(self) -> None:
        await self._tokens(PROBE, PROBE_FAILURES)

    async def score(self, request: LogProbability) -> Reply:
        try:
            return await self._score(request)
        except FilteredError:
            return Reply(events=[FILTERED])

    async def _score(self, request: LogProbability) -> Reply:
        before = request.prompt if request.running_text else text_of(request)
        text = request.prompt if request.running_text else request.plain_text()
        text += request.continuation
        if request.whole_answer:
            whole = await self._tokens(text + "\n", alternatives=MOST_ALTERNATIVES)
            whole[-1] = _with_other_endings(whole[-1])
        else:
            whole = await self._tokens(text)
        context, spent = await self._context(before) if before else (self._start(whole, request), 0)
        pairs = enumerate(zip(whole, context, strict=False))
        shared = next((at for at, (a, b) in pairs if a.text != b.text), len(context))
        total = self._sum(whole[shared:])
        if request.running_text:
            # A token across the cut has scored some of the context's text again.
            total -= self._sum(context[shared:])
        gaps = [
            max(token.likeliest.values()) - (token.log_probability or 0)
            for token in whole[shared:]
            if token.likeliest
        ]
        return Reply(
            log_probability=total,
            greedy=max(gaps, default=0) < 1e-9 if len(gaps) == len(whole[shared:]) else None,
            prompt_tokens=shared + spent,
            reply_tokens=len(whole[shared:]),
        )

    async def _context(self, text: str) -> tuple[list[_Token], int]:
        """The context's tokens, and how many were paid for now. An example's labels share one."""
        if text in self._contexts:
            return self._contexts[text], 0
        tokens = self._contexts[text] = await self._tokens(text)
        return tokens, len(tokens)

    def _start(self, whole: list[_Token], request: LogProbability) -> list[_Token]:
        """The first token as a list, if it is a start token and not part of the text."""
        first = whole[0].text.strip()
        is_own = request.continuation.lstrip().startswith(first) or "\ufffd" in first
        return [] if is_own and not self._options.start_token else whole[:1]

    def _sum(self, tokens: list[_Token]) -> float:
        values = [token.log_probability for token in tokens if token.log_probability is not None]
        if len(values) < len(tokens):
            raise UserError(
                f"{self._client.endpoint.url} puts no start token before a text, so its first "
                "token has no probability. Name the model's with --set model.start_token=TEXT."
            )
        if not math.isfinite(total := math.fsum(values)):
            raise UserError(f"The model at {self._client.endpoint.url} computes NaN or infinity.")
        return total

    async def _tokens(
        self, text: str, most_failures: int = MOST_FAILURES, alternatives: int = 1
    ) -> list[_Token]:
        endpoint, prompt = self._client.endpoint, self._options.start_token + text
        # Not every server takes max_tokens=0.
        body = {"model": endpoint.model, "prompt": prompt, "max_tokens": 1, "temperature": 0}
        body |= {"echo": True, "logprobs": alternatives}
        try:
            completion = await self._client.ask("completions", body, Completion.read, most_failures)
            if completion.is_filtered:
                raise FilteredError(f"A content filter at {endpoint.url} blocks a text.", 200)
            found = _Logprobs.model_validate(completion.choices[0].logprobs)
        except FilteredError:
            raise
        except RefusedError as refusal:
            if refusal.status not in NOT_OFFERED or TOO_LONG.search(refusal.detail):
                raise
            why = refusal.detail or f"status {refusal.status}"
            raise NoLikelihoodsError(
                endpoint.url, f"it refuses `echo` ({why})", is_refusal=True
            ) from None
        except ValidationError:
            raise NoLikelihoodsError(endpoint.url, "it ignores `echo` or `logprobs`") from None
        count = completion.prompt_tokens or len(found.tokens) - 1
        listed = min(len(found.tokens), len(found.token_logprobs))
        if not 0 < count <= listed or text.strip() not in completion.raw:
            raise NoLikelihoodsError(endpoint.url, "it does not echo the whole prompt")
        tops = found.top_logprobs or [None] * listed
        rows = zip(found.tokens[:count], found.token_logprobs, tops, strict=False)
        return [_Token(token, value, top or {}) for token, value, top in rows]


def _with_other_endings(token: _Token) -> _Token:
    """A blank line or the end of the text ends an answer as well as the line break that we sent."""
    if token.text != "\n" or token.log_probability is None:
        return token
    endings = {text: value for text, value in token.likeliest.items() if ENDING.fullmatch(text)}
    endings[token.text] = token.log_probability
    return token._replace(log_probability=min(0.0, float(np.logaddexp.reduce([*endings.values()]))))
