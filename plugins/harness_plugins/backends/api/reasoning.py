"""Whether a model reasons, and how many tokens that takes. Only its replies tell."""

from dataclasses import replace

import anyio

from harness import Generate
from harness.backends import REASONING_START, after_reasoning
from harness_plugins.backends.api.sending import Draft, Sender

FIRST_TOKENS = 2048
GROWTH = 4
MOST_TOKENS = 32768
LONGEST_MARK = 40
EASY_QUESTION = Generate("2 + 3 = ?")


class Reasoning:
    """A chat template may write the mark that starts reasoning.

    If the server then leaves the reasoning in the text, it looks like an answer until it ends.
    """

    def __init__(self, sender: Sender, tokens: int | None, *, may_be_unmarked: bool) -> None:
        self.tokens = tokens or 0
        """On top of the answer's. There are none until the model is seen to reason."""
        self.may_be_unmarked = may_be_unmarked
        self.is_unmarked = False
        self._sender = sender
        self._is_fixed = tokens is not None
        self._checking = anyio.Lock()

    async def read(self, request: Generate, draft: Draft, *, is_free: bool) -> Draft:
        """Learns from a draft, and marks it if it is all reasoning.

        One that `is_free` was written without stop strings and without a constraint.
        """
        if is_free or draft.has_reasoned:
            self._learn(draft)
        if not draft.ran_out or draft.has_reasoned:
            return draft
        async with self._checking:
            # On the real prompt, a model may reason for too long or go round in circles.
            for question in (request, EASY_QUESTION):
                if self.may_be_unmarked:
                    self._learn(await self._sender.send(question, self.tokens or FIRST_TOKENS))
            self.may_be_unmarked = False
        return replace(draft, raw=REASONING_START + draft.raw) if self.is_unmarked else draft

    def makes_room(self, tokens: int) -> bool:
        """Whether there is more for a request that `tokens` were too few for."""
        if not self._is_fixed:
            self.tokens = max(self.tokens, min(GROWTH * tokens, MOST_TOKENS))
        return self.tokens > tokens

    def _learn(self, draft: Draft) -> None:
        if draft.has_reasoned:
            self.tokens = self.tokens or FIRST_TOKENS
            starts = (after_reasoning(draft.raw[:end]) is None for end in range(LONGEST_MARK))
            self.is_unmarked |= after_reasoning(draft.raw) != draft.raw and not any(starts)
        if draft.has_reasoned or (draft.raw.strip() and not draft.ran_out):
            self.may_be_unmarked = False
