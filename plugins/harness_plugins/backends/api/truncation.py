"""Detecting servers that silently drop the start of a long prompt, as Ollama does."""

from dataclasses import replace

from harness import Exchange, Generate, UserError
from harness_plugins.backends.api.sender import Sender

# The contexts that servers cut prompts to by default are all larger than this.
SURELY_FITS = 1000
# A smaller count is a placeholder, and not what is left of a prompt.
LEAST_CREDIBLE_TOKENS = 32
PADDING = "1 2 3 4 5 6 7 8\n"


class TruncationCheck:
    """Compares a prompt with the number of tokens that the server says it has read."""

    def __init__(self, sender: Sender) -> None:
        self._sender = sender
        self._longest_read_whole = 0

    async def check(self, request: Generate, reported_tokens: int) -> None:
        """Refuse a truncated prompt.

        It is truncated if it has more space-separated words than reported tokens, or if adding text
        to it does not raise the reported number.
        """
        endpoint, text = self._sender.endpoint, request.plain_text()
        is_truncated = LEAST_CREDIBLE_TOKENS <= reported_tokens < 0.9 * len(text.split())
        is_suspect = reported_tokens >= SURELY_FITS and len(text) > self._longest_read_whole
        if is_suspect and not is_truncated and not endpoint.is_openai:
            longer = await self._sender.probe(_padded(request))
            is_truncated = 0 < longer.prompt_tokens <= reported_tokens
            if not is_truncated:
                self._longest_read_whole = max(self._longest_read_whole, len(text))
        if is_truncated:
            error = UserError(
                f"{endpoint.url} read only {reported_tokens} tokens of a longer prompt. "
                "Raise its context size (for Ollama, OLLAMA_CONTEXT_LENGTH), or have tasks "
                "shorten their prompts with --set model.context=N."
            )
            error.request = request
            raise error


def _padded(request: Generate) -> Generate:
    """The request with more text at its very start, which a truncating server would drop too."""
    if not request.history:
        return replace(request, prompt=PADDING + request.prompt)
    (question, answer), *others = request.history
    return replace(request, history=(Exchange(PADDING + question, answer), *others))
