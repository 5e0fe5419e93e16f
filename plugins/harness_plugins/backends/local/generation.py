"""The state of one reply during decoding: its tokens, its budgets, and when it is done."""

from collections.abc import Sequence

from harness import Generate, Reply
from harness.backends import after_reasoning, answer_and_rest
from harness_plugins.backends.local.tokens import Ids, Tokens, compact

# Of the reasoning, only so many tokens at each end are decoded again. They hold any markup.
WATCHED_TOKENS = 32
GROWTH = 4


class Generation:
    """One request while it is decoded. A backend calls `add` with each token until it is `done`."""

    def __init__(
        self,
        request: Generate,
        prompt: Ids,
        tokens: Tokens,
        reasoning_tokens: int,
        room: int,
        *,
        events: Sequence[str] = (),
    ) -> None:
        """Reasoning has its own budget. `room` is what the context leaves for both."""
        self.request = request
        self.prompt = prompt
        self.most_tokens = min(room, reasoning_tokens + request.max_tokens)
        self.seconds = 0.0
        self._tokens = tokens
        self._reasoning_tokens = reasoning_tokens
        self._events = events
        self.restart()

    def restart(self) -> None:
        self.done = False
        self.output_ids = compact([])
        self._reasoning_left = self._reasoning_tokens
        self._answer_left = self.request.max_tokens
        self._watched = compact([])
        self._is_reasoning = False
        self._cut_off = False

    @property
    def planned_tokens(self) -> int:
        """How many tokens to reserve memory for: the answer's, and more as reasoning goes on."""
        planned = self.request.max_tokens
        while 0 < planned <= len(self.output_ids):
            planned = GROWTH * max(planned, WATCHED_TOKENS)
        return min(planned, self.most_tokens)

    @property
    def expected_tokens(self) -> int:
        """How many tokens to reserve memory for in a batch that cannot grow once it runs."""
        return self.most_tokens if self._tokens.may_reason else self.request.max_tokens

    def add(self, token: int) -> None:
        """Append a token, and check the end tokens, the stop strings and both budgets."""
        if self.done or self._ends_reply(token):
            self.done = True
            return
        self.output_ids.append(token)
        self._watched.append(token)
        request = self.request
        text = self._tokens.decode(self._watched, verbatim=request.verbatim)
        answer = after_reasoning(text)
        # The markup that ends the reasoning, and white space after it, are not yet the answer.
        self._is_reasoning = not answer and answer != text
        if self._is_reasoning:
            self._reasoning_left -= 1
            self._answer_left = request.max_tokens
            del self._watched[WATCHED_TOKENS:-WATCHED_TOKENS]
        else:
            self._answer_left -= 1
        if request.stop and answer_and_rest(text, request.stop, verbatim=request.verbatim)[1]:
            self.done = True
        elif (
            (answer is None and self._reasoning_left < 0)
            or self._answer_left <= 0
            or len(self.output_ids) >= self.most_tokens
        ):
            self.done = self._cut_off = True

    def reply(self) -> Reply:
        verbatim = self.request.verbatim
        return Reply(
            self._tokens.decode(self.output_ids, verbatim=verbatim) if self.output_ids else "",
            cut_off=self._cut_off,
            prompt_tokens=len(self.prompt),
            reply_tokens=len(self.output_ids),
            seconds=self.seconds,
            events=self._events,
        )

    def _ends_reply(self, token: int) -> bool:
        tokens = self._tokens
        return token in tokens.end_ids and not (self._is_reasoning and token == tokens.pause)
