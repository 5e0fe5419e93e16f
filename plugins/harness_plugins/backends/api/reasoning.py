"""Learning from a model's replies whether it reasons, and how many tokens that takes."""

from dataclasses import replace

import anyio

from harness import Generate
from harness.backends import REASONING_START, after_reasoning
from harness_plugins.backends.api.sender import Response, Sender

FIRST_TOKENS = 2048
GROWTH = 4
MOST_TOKENS = 32768
LONGEST_MARK = 40
EASY_QUESTION = Generate("2 + 3 = ?")


class Reasoning:
    """What is known so far about a model's reasoning.

    Reasoning is "unmarked" if the chat template writes its opening tag, and the server leaves the
    rest in the text. It then looks like an answer until the closing tag.
    """

    def __init__(self, sender: Sender, tokens: int | None, *, may_be_unmarked: bool) -> None:
        self.tokens = tokens or 0
        """The budget for reasoning, on top of the answer's. It is 0 until reasoning is seen."""
        self.may_be_unmarked = may_be_unmarked
        self.is_unmarked = False
        self._sender = sender
        self._is_fixed = tokens is not None
        self._checking = anyio.Lock()

    async def read(self, request: Generate, response: Response, *, is_free: bool) -> Response:
        """Learn from a response, and add the opening tag if it is all unmarked reasoning.

        `is_free` says that it was generated with neither stop strings nor a constraint.
        """
        if is_free or response.has_reasoned:
            self._learn(response)
        if not response.ran_out or response.has_reasoned:
            return response
        async with self._checking:
            # On the real prompt, a model may reason for too long or go round in circles.
            for question in (request, EASY_QUESTION):
                if self.may_be_unmarked:
                    self._learn(await self._sender.send(question, self.tokens or FIRST_TOKENS))
            self.may_be_unmarked = False
        return (
            replace(response, raw=REASONING_START + response.raw) if self.is_unmarked else response
        )

    def grow_budget(self, tokens: int) -> bool:
        """Raise the budget after `tokens` were too few, and return whether it is now larger."""
        if not self._is_fixed:
            self.tokens = max(self.tokens, min(GROWTH * tokens, MOST_TOKENS))
        return self.tokens > tokens

    def _learn(self, response: Response) -> None:
        if response.has_reasoned:
            self.tokens = self.tokens or FIRST_TOKENS
            starts = (after_reasoning(response.raw[:end]) is None for end in range(LONGEST_MARK))
            self.is_unmarked |= after_reasoning(response.raw) != response.raw and not any(starts)
        if response.has_reasoned or (response.raw.strip() and not response.ran_out):
            self.may_be_unmarked = False
