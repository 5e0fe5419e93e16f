"""A reply while it is being written: when it is complete, and when its tokens are spent."""

from harness import Generate, Reply, after_reasoning, answer_and_rest
from harness_plugins.local.tokens import Ids, Tokens, compact


class Draft:
    def __init__(
        self,
        request: Generate,
        prompt: Ids,
        tokens: Tokens,
        reasoning_tokens: int,
        room: int,
        *,
        truncated: bool = False,
    ) -> None:
        """Reasoning has its own budget. `room` is what the context leaves for both."""
        self.request = request
        self.prompt = prompt
        self.most_tokens = min(room, reasoning_tokens + request.max_tokens)
        self.seconds = 0.0
        self._tokens = tokens
        self._reasoning_tokens = reasoning_tokens
        self._truncated = truncated
        self.restart()

    def restart(self) -> None:
        self.done = False
        self.written = compact([])
        self._reasoning_left = self._reasoning_tokens
        self._answer_left = self.request.max_tokens
        self._raw = ""
        self._cut_off = False

    @property
    def planned_tokens(self) -> int:
        """How many to keep memory for: those of the answer, until reasoning has used them up."""
        answer = min(self.request.max_tokens, self.most_tokens)
        return answer if len(self.written) < answer else self.most_tokens

    def add(self, token: int) -> None:
        if self.done or token in self._tokens.end_ids:
            self.done = True
            return
        self.written.append(token)
        self._raw = self._tokens.decode(self.written, verbatim=self.request.verbatim)
        if after_reasoning(self._raw) is None:
            self._reasoning_left -= 1
        else:
            self._answer_left -= 1
        if answer_and_rest(self._raw, self.request.stop, verbatim=self.request.verbatim)[1]:
            self.done = True
        elif (
            self._reasoning_left < 0
            or self._answer_left <= 0
            or len(self.written) >= self.most_tokens
        ):
            self.done = self._cut_off = True

    def reply(self) -> Reply:
        return Reply(
            self._raw,
            cut_off=self._cut_off,
            prompt_tokens=len(self.prompt),
            reply_tokens=len(self.written),
            seconds=self.seconds,
            events=["truncated"] if self._truncated else [],
        )
