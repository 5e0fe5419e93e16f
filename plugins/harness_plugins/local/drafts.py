"""A reply while it is being written: when it is complete, and when its tokens are spent."""

from harness import Generate, Reply, after_reasoning
from harness_plugins.local.tokens import Tokens


class Draft:
    def __init__(
        self,
        request: Generate,
        prompt: list[int],
        tokens: Tokens,
        reasoning_tokens: int,
        room: int,
        *,
        truncated: bool = False,
    ) -> None:
        """Reasoning has its own budget. `room` is what the context leaves for both."""
        self._arguments = (request, prompt, tokens, reasoning_tokens, room)
        self.prompt = prompt
        self.most_tokens = min(room, reasoning_tokens + request.max_tokens)
        self.done = False
        self.request = request
        self._tokens = tokens
        self._reasoning_left = reasoning_tokens
        self._answer_left = request.max_tokens
        self._written: list[int] = []
        self._raw = ""
        self._cut_off = False
        self._truncated = truncated

    def restarted(self) -> "Draft":
        """A blank copy, for another try after memory ran out."""
        return Draft(*self._arguments, truncated=self._truncated)

    def add(self, token: int) -> None:
        if self.done or token in self._tokens.end_ids:
            self.done = True
            return
        self._written.append(token)
        self._raw = self._tokens.decode(self._written, verbatim=self.request.verbatim)
        answer = after_reasoning(self._raw)
        if answer is None:
            self._reasoning_left -= 1
        else:
            self._answer_left -= 1
        if answer and any(stop in answer for stop in self.request.stop):
            self.done = True
        elif (
            self._reasoning_left < 0
            or self._answer_left <= 0
            or len(self._written) >= self.most_tokens
        ):
            self.done = self._cut_off = True

    def reply(self, seconds: float) -> Reply:
        return Reply(
            self._raw,
            cut_off=self._cut_off,
            prompt_tokens=len(self.prompt),
            reply_tokens=len(self._written),
            seconds=seconds,
            events=["truncated"] if self._truncated else [],
        )
