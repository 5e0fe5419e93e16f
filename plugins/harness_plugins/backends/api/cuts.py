"""Ollama and others drop the start of a long prompt, and say nothing."""

from dataclasses import replace

from harness import Exchange, Generate, UserError
from harness_plugins.backends.api.sending import Sender

# The contexts that servers cut prompts to by default are all larger than this.
SURELY_FITS = 1000
# A smaller count is a placeholder, and not what is left of a prompt.
LEAST_CREDIBLE_TOKENS = 32
PADDING = "1 2 3 4 5 6 7 8\n"


class CutCheck:
    def __init__(self, sender: Sender) -> None:
        self._sender = sender
        self._longest_read_whole = 0

    async def check(self, request: Generate, reported_tokens: int) -> None:
        endpoint, text = self._sender.endpoint, request.plain_text()
        is_cut = LEAST_CREDIBLE_TOKENS <= reported_tokens < 0.9 * len(text.split())
        is_suspect = reported_tokens >= SURELY_FITS and len(text) > self._longest_read_whole
        if is_suspect and not is_cut and not endpoint.is_openai:
            longer = await self._sender.probe(_padded(request))
            is_cut = 0 < longer.prompt_tokens <= reported_tokens
            if not is_cut:
                self._longest_read_whole = max(self._longest_read_whole, len(text))
        if is_cut:
            error = UserError(
                f"{endpoint.url} read only {reported_tokens} tokens of a longer prompt. "
                "Raise its context size (for Ollama, OLLAMA_CONTEXT_LENGTH), or have tasks "
                "shorten their prompts with --set model.context=N."
            )
            error.request = request
            raise error


def _padded(request: Generate) -> Generate:
    """With more at its very start, which a server that cuts would drop as well."""
    if not request.history:
        return replace(request, prompt=PADDING + request.prompt)
    (question, answer), *others = request.history
    return replace(request, history=(Exchange(PADDING + question, answer), *others))
