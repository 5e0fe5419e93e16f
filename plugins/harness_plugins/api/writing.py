"""Generated text, from a server that may differ from OpenAI in what it takes and what it does."""

import re
from dataclasses import replace

from harness import Exchange, Generate, Json, Reply, Request, UserError
from harness_plugins.api.client import Client
from harness_plugins.api.completions import Completion
from harness_plugins.api.faults import RefusedError
from harness_plugins.api.options import ApiOptions

MOST_STOPS = 4
# The contexts that servers cut prompts to by default are all larger than this.
SURELY_FITS = 1000
# A smaller count is a placeholder, and not what is left of a prompt.
LEAST_CREDIBLE_TOKENS = 32
CHAT_ONLY = re.compile(r"\bis a chat model|chat/completions")
REASONING_TOKENS = 2048
PADDING = "1 2 3 4 5 6 7 8\n"


class Writer:
    def __init__(self, client: Client, options: ApiOptions) -> None:
        self._client = client
        self._options = options
        self._unsupported = {"max_tokens"} if client.endpoint.is_openai else set()
        self._reasons = bool(options.reasoning_tokens)
        self._longest_read_whole = 0

    def is_chat(self, request: Request) -> bool:
        return not request.verbatim if self._options.chat is None else self._options.chat

    async def write(self, request: Generate) -> Reply:
        is_known_to_reason = self._reasons
        completion, reply = await self._ask(request, reasoning=is_known_to_reason)
        await self._check_read_whole(request, completion.prompt_tokens)
        if completion.has_reasoned and not is_known_to_reason:
            self._reasons = True
            # Its reasoning used up the answer's tokens, or held a stop string.
            if reply.cut_off or not reply.text:
                _, again = await self._ask(request, reasoning=True)
                return replace(
                    again,
                    prompt_tokens=reply.prompt_tokens + again.prompt_tokens,
                    reply_tokens=reply.reply_tokens + again.reply_tokens,
                )
        return reply

    async def _ask(self, request: Generate, *, reasoning: bool) -> tuple[Completion, Reply]:
        while True:
            chat = self.is_chat(request) or "completions" in self._unsupported
            body = self._body(request, chat=chat, reasoning=reasoning)
            try:
                path = "chat/completions" if chat else "completions"
                completion = await self._client.ask(path, body, Completion.read)
                break
            except RefusedError as refusal:
                self._unsupported.add(self._objected_to(refusal, body))
        events = {
            "sampled": body.get("temperature") != 0,
            "sent_as_chat": chat != self.is_chat(request),
        }
        reply = Reply(
            completion.raw,
            request.stop,
            prompt_tokens=completion.prompt_tokens,
            reply_tokens=completion.reply_tokens,
            events=[event for event, happened in events.items() if happened],
        )
        has_stopped = reply.untrimmed_text != Reply(completion.raw).untrimmed_text
        return completion, replace(reply, cut_off=completion.ran_out and not has_stopped)

    def _body(self, request: Generate, *, chat: bool, reasoning: bool) -> dict[str, Json]:
        is_renamed = chat and "max_tokens" in self._unsupported
        reasoning_tokens = self._options.reasoning_tokens or REASONING_TOKENS
        budget = request.max_tokens + (reasoning_tokens if reasoning else 0)
        optional = {"temperature": 0}
        # The core applies all stop strings. The server's only save tokens.
        stops = {"stop": request.stop[:MOST_STOPS]} if request.stop and not reasoning else {}
        return {
            "model": self._client.endpoint.model,
            **({"messages": request.messages()} if chat else {"prompt": text_of(request)}),
            "max_completion_tokens" if is_renamed else "max_tokens": budget,
            **{k: v for k, v in (optional | stops).items() if k not in self._unsupported},
            **self._options.body,
        }

    def _objected_to(self, refusal: RefusedError, body: dict[str, Json]) -> str:
        """What to do without from now on. If there is nothing, the refusal stands."""
        is_chat_only = refusal.status in (404, 405) or bool(CHAT_ONLY.search(refusal.said))
        if "prompt" in body and self._options.chat is None and is_chat_only:
            return "completions"
        signs = {"stop": r"\bstop", "temperature": r"\btemperature\b"}
        if "messages" in body:
            signs["max_tokens"] = "max_completion_tokens"
        for name, sign in signs.items():
            is_ours = name in body and name not in self._options.body
            if is_ours and refusal.status in (400, 422) and re.search(sign, refusal.said):
                return name
        raise refusal

    async def _check_read_whole(self, request: Generate, reported: int) -> None:
        """Ollama and others drop the start of a long prompt, and say nothing."""
        text = request.plain_text()
        is_cut = LEAST_CREDIBLE_TOKENS <= reported < 0.9 * len(text.split())
        is_suspect = reported >= SURELY_FITS and len(text) > self._longest_read_whole
        if is_suspect and not is_cut and not self._client.endpoint.is_openai:
            longer, _ = await self._ask(_padded(request), reasoning=False)
            is_cut = 0 < longer.prompt_tokens <= reported
            if not is_cut:
                self._longest_read_whole = max(self._longest_read_whole, len(text))
        if is_cut:
            raise UserError(
                f"{self._client.endpoint.url} read only {reported} tokens of a longer prompt. "
                "Raise its context size (for Ollama, OLLAMA_CONTEXT_LENGTH), or have tasks "
                "shorten their prompts with --set model.context=N."
            )


def text_of(request: Request) -> str:
    """A token takes the space before it, so a prompt that ends in one misleads the model."""
    return request.prompt if request.verbatim else request.plain_text().rstrip(" ")


def _padded(request: Generate) -> Generate:
    """With more at its very start, which a server that cuts would drop as well."""
    if not request.history:
        return replace(request, prompt=PADDING + request.prompt, max_tokens=1)
    (question, answer), *others = request.history
    return replace(request, history=(Exchange(PADDING + question, answer), *others), max_tokens=1)
