"""A model's context window: what fits, what is refused, and how verbatim requests are cut."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os.path import commonprefix
from weakref import WeakKeyDictionary

from harness import Generate, LogProbability, Request, UserError
from harness_plugins.backends.local.generation import Generation
from harness_plugins.backends.local.scoring import Scoring
from harness_plugins.backends.local.tokens import Ids, Scored, Tokens, compact

SIZE_IF_UNSTATED = 2048


def context_size(name: str, asked: int | None, limit: int | None) -> int:
    """The size that the user asked for, or else the model's. Asking for more is refused."""
    if asked and limit and asked > limit:
        raise UserError(f"model.context is {asked}, but {name} has only {limit} positions.")
    return asked or limit or SIZE_IF_UNSTATED


@dataclass(frozen=True)
class ContextWindow:
    """Tokenizes requests and fits them to the context. Only verbatim ones are truncated."""

    name: str
    size: int
    tokens: Tokens
    reasoning_tokens: int
    is_seq2seq: bool = False
    """An encoder-decoder has a window for the prompt, and another for the answer."""
    # A task asks whether a request fits, and then sends it. Those that it drops are forgotten.
    _prompts: WeakKeyDictionary[Generate, Ids] = field(default_factory=WeakKeyDictionary)
    _scored: WeakKeyDictionary[LogProbability, Scored] = field(default_factory=WeakKeyDictionary)

    def spare_tokens(self, request: Request) -> int:
        if isinstance(request, LogProbability):
            scored = self._scored[request] = self.tokens.of_scored(request)
            return self._spare(len(scored.context), len(scored.continuation) + request.whole_answer)
        assert isinstance(request, Generate)
        prompt = self._prompts[request] = self.tokens.of_prompt(request)
        return self._spare(len(prompt), request.max_tokens)

    def fits(self, prompt: int, answer: int) -> bool:
        return self._spare(prompt, answer) >= 0

    def generations(self, requests: Sequence[Generate]) -> list[Generation]:
        self._check_readable(requests)
        return list(map(self.generation, requests))

    def scorings(self, requests: Sequence[LogProbability]) -> list[Scoring]:
        self._check_readable(requests)
        return list(map(self._scoring, requests))

    def generation(self, request: Generate) -> Generation:
        prompt = kept = self._prompts.pop(request, None) or self.tokens.of_prompt(request)
        if request.verbatim and request.max_tokens < self.size:
            kept = prompt[-self._room(request.max_tokens) :]
        self._check(len(kept), request.max_tokens)
        room, events = self._room(len(kept)), self._events(request, kept, prompt)
        return Generation(request, kept, self.tokens, self.reasoning_tokens, room, events=events)

    def _scoring(self, request: LogProbability) -> Scoring:
        scored = self._scored.pop(request, None) or self.tokens.of_scored(request)
        pieces = self._pieces(request, scored)
        events = self._events(request, pieces[0].context, scored.context)
        return Scoring(request, scored, pieces, events)

    def _check_readable(self, requests: Sequence[Request]) -> None:
        prompts = dict.fromkeys(request.prompt for request in requests if not request.verbatim)
        self.tokens.spelling.check_most(_own_parts(list(prompts)))

    def _events(self, request: Request, kept: Ids, prompt: Ids) -> list[str]:
        happened = {
            "truncated": len(kept) < len(prompt),
            "unknown_tokens": self.tokens.spelling.has_gaps(request.plain_text(), kept),
        }
        return [event for event in happened if happened[event]]

    def _pieces(self, request: LogProbability, scored: Scored) -> list[Scored]:
        if request.whole_answer:
            self._check(len(scored.context), len(scored.continuation) + 1)
            ended = (scored.continuation + compact([end]) for end in self.tokens.endings)
            return [Scored(scored.context, ids) for ids in ended]
        if request.verbatim and not self.is_seq2seq:
            return self._rolling(scored)
        kept = Scored(scored.context[-self.size :], scored.continuation)
        self._check(*map(len, kept if request.verbatim else scored))
        return [kept]

    def _rolling(self, scored: Scored) -> list[Scored]:
        """Split a continuation into rolling windows, each with as much context as fits."""
        ids = scored.context + scored.continuation
        pieces = []
        for start in range(len(scored.context), len(ids), self.size):
            end = min(start + self.size, len(ids))
            # The last token is only predicted, and takes no room.
            pieces.append(Scored(ids[max(0, end - self.size - 1) : start], ids[start:end]))
        return pieces or [Scored(scored.context[-self.size :], scored.continuation)]

    def _check(self, prompt: int, answer: int) -> None:
        if not self.fits(prompt, answer):
            raise UserError(
                f"A prompt of {prompt} tokens and an answer of up to {answer} do not fit "
                f"the context of {self.name}, which is {self.size} tokens."
            )

    def _spare(self, prompt: int, answer: int) -> int:
        for_answer = self._room(prompt) - answer
        # What the answer's own window has left is no use to the prompt.
        return self.size - prompt if self.is_seq2seq and for_answer >= 0 else for_answer

    def _room(self, taken: int) -> int:
        return self.size if self.is_seq2seq else self.size - taken


def _own_parts(prompts: list[str]) -> list[str]:
    """The prompts without their shared instruction, which could hide unreadable inputs."""
    if len(prompts) < 2:
        return prompts
    start, end = (
        len(commonprefix([prompt[::way] for prompt in prompts]))  # noqa: RUF071 (not paths)
        for way in (1, -1)
    )
    return [prompt[start : len(prompt) - end] for prompt in prompts]
