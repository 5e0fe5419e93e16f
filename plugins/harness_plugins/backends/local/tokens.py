"""Requests as token ids: chat templates, start and end tokens, and where an answer begins."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from harness import Generate, LogProbability, Request, UserError
from harness_plugins.backends.local.chat_template import AssistantTurn, apply_template
from harness_plugins.backends.local.options import LocalOptions
from harness_plugins.backends.local.spelling import Spelling
from harness_plugins.backends.local.vocabulary import Chat, Vocabulary

Ids: TypeAlias = "array[int]"
"""Token ids. An array takes a tenth of a list's memory, and a run holds all its prompts at once."""


class Scored(NamedTuple):
    """The token ids of a context, and of the continuation whose probability is wanted."""

    context: Ids
    continuation: Ids


class Tokens:
    """Encodes a model's requests and decodes its replies, the same way in every local backend."""

    def __init__(self, vocabulary: Vocabulary, options: LocalOptions) -> None:
        self._vocabulary = vocabulary
        self._think = options.think
        self._turn = turn = _turn_of(vocabulary, options)
        self.is_chat = turn is not None
        self.may_reason = turn is not None and turn.may_reason
        self.end_of_turn = turn.end if turn else None
        self.pause = turn.pause if turn else None
        self.end_ids = vocabulary.end_ids | {
            id for id in (self.end_of_turn, self.pause) if id is not None
        }
        self.spelling = Spelling(vocabulary, self.end_ids)
        # One prompt is often followed by each of several labels.
        self._of_question = lru_cache(maxsize=1)(self.of_prompt)

    def count(self, text: str) -> int:
        return len(self._vocabulary.encode(text))

    def uses_chat(self, request: Request) -> bool:
        return self.is_chat and not _is_raw(request)

    def render(self, request: Request) -> str:
        """The prompt as the model sees it, with the chat template applied."""
        if _is_raw(request):
            return request.prompt
        if self.is_chat:
            return apply_template(self._vocabulary.render_chat, self._chat(request))
        # A token takes the space before it, so a prompt that ends in one misleads the model.
        return request.plain_text().rstrip(" ")

    def of_prompt(self, request: Request) -> Ids:
        """The ids of a request's prompt, with the chat template and at most one start token."""
        for choice in request.choices if isinstance(request, Generate) else ():
            self.spelling.check_all(choice, self._plain(choice))
        if self.uses_chat(request):
            return self._of_chat(request)
        return self._of_text(self.render(request)) or self._start

    def of_scored(self, request: LogProbability) -> Scored:
        """The ids of a log-probability request, split where its continuation starts."""
        scored = (self._of_running_text if request.running_text else self._of_continued)(request)
        if not request.verbatim:
            self.spelling.check_all(request.continuation, scored.continuation)
        return scored

    @cached_property
    def endings(self) -> list[int]:
        """The tokens that can end an answer. `whole_answer` adds up their probabilities.

        A chat model ends its turn, and another model ends the text. A causal model may also start
        a new line or paragraph, as the few-shot examples do after their answers.
        """
        ends = self.end_ids if self.end_of_turn is None else {self.end_of_turn}
        if self._vocabulary.is_seq2seq:
            return sorted(ends)
        return sorted({*ends, *self._after_a_word("\n")[:1], *self._after_a_word("\n\n")[:1]})

    def of_answer(self, request: Request, answer: str) -> Scored:
        """For training: the ids of the prompt as a run sends it, and those of the right answer."""
        if isinstance(request, LogProbability):
            return self.of_scored(request)
        self.spelling.check_most([answer])
        prompt, ids = self.of_prompt(request), self._plain(answer)
        if (lead := self._lead(request)) is not None:
            ids = compact(self._vocabulary.encode_markup(lead)) + self._plain(answer.strip())
        else:
            spaced = answer if request.prompt[-1:].isspace() else f" {answer}"
            scored = self._of_continued(
                LogProbability(
                    request.prompt, request.history, verbatim=request.verbatim, continuation=spaced
                )
            )
            # No model can write a token that began in its prompt.
            ids = scored.continuation if scored.context == prompt else ids
        return Scored(prompt, ids)

    def decode(self, ids: Sequence[int], *, verbatim: bool = False) -> str:
        text = self._vocabulary.decode(list(ids), control_tokens=not verbatim)
        return self._turn.opening + text if self._turn and not verbatim else text

    def _of_continued(self, request: LogProbability) -> Scored:
        prompt = self._of_question(replace(request, continuation=""))
        if self._vocabulary.is_seq2seq:
            return Scored(prompt, self._plain(request.continuation.lstrip()))
        if self._lead(request) is not None:
            replaced, lead = self._lead_ids
            context = prompt[: len(prompt) - replaced] + lead
            return Scored(context, self._plain(request.continuation.strip()))
        # The answer's tokens are those that it has in the whole text, wherever the space was put.
        if self.uses_chat(request):
            whole = self._of_chat(request, request.continuation)
        else:
            whole = self._of_text(request.plain_text() + request.continuation)
        shared = common_length(whole, prompt)
        # lm-eval cuts by count, even through a token that spans both.
        by_count = request.verbatim and request.prompt and len(whole) > len(prompt)
        if by_count or shared == len(prompt):
            return Scored(prompt, whole[len(prompt) :])
        return Scored(whole[:shared] or self._start, whole[shared:])

    def _lead(self, request: Request) -> str | None:
        return self._turn.lead if self._turn and self.uses_chat(request) else None

    @cached_property
    def _lead_ids(self) -> tuple[int, Ids]:
        """How many of a prompt's last tokens merge with the lead, and the ids that replace them."""
        assert self._turn
        header, lead = self._turn.header, self._turn.lead or ""
        alone, led = map(self._vocabulary.encode_markup, (header, header + lead))
        shared = common_length(alone, led)
        return len(alone) - shared, compact(led[shared:])

    def _of_running_text(self, request: LogProbability) -> Scored:
        vocabulary, before, text = self._vocabulary, request.prompt, request.continuation
        if vocabulary.is_seq2seq:
            raise UserError("An encoder-decoder model has no probability for running text.")
        if request.verbatim and not before:
            # lm-eval scores a tokenizer's own start token too, after another one.
            return Scored(self._start, self._of_text(text))
        context, whole = self._plain(before), self._plain(before + text)
        # A token across the cut would score bytes on the wrong side of it.
        ids = whole[len(context) :] if whole[: len(context)] == context else self._plain(text)
        return Scored(self._start + context, ids)

    def _of_chat(self, request: Request, *answer: str) -> Ids:
        return self._started(
            apply_template(self._vocabulary.encode_chat, self._chat(request, *answer))
        )

    def _chat(self, request: Request, *answer: str) -> Chat:
        answered = [{"role": "assistant", "content": text.strip()} for text in answer]
        return Chat(request.messages() + answered, self._think and isinstance(request, Generate))

    @property
    def _start(self) -> Ids:
        if self._vocabulary.start_id is None:
            raise UserError(
                f"{self._vocabulary.name} has neither a start nor an end token, so it cannot "
                "score running text or answer an empty prompt."
            )
        return compact([self._vocabulary.start_id])

    def _plain(self, text: str) -> Ids:
        return compact(self._vocabulary.encode(text))

    def _after_a_word(self, text: str) -> Ids:
        """The tokens of `text` in mid-sentence. Some tokenizers put a space before a first one."""
        return self._plain(f"a{text}")[len(self._plain("a")) :]

    def _of_text(self, text: str) -> Ids:
        return self._started(self._vocabulary.encode_prompt(text))

    def _started(self, encoded: list[int]) -> Ids:
        ids = compact(encoded)
        return self._start + ids if self._vocabulary.adds_start and ids[:1] != self._start else ids


def _turn_of(vocabulary: Vocabulary, options: LocalOptions) -> AssistantTurn | None:
    """How the chat template frames a reply, or None if the model is prompted with plain text."""
    if options.chat and not vocabulary.template:
        raise UserError(f"model.chat is true, but {vocabulary.name} has no chat template.")
    if options.chat is False or not vocabulary.template:
        return None
    turn = AssistantTurn(vocabulary, think=options.think)
    return turn if options.chat or not vocabulary.is_base(turn.end) else None


def _is_raw(request: Request) -> bool:
    return request.verbatim or (isinstance(request, LogProbability) and request.running_text)


def compact(ids: Iterable[int]) -> Ids:
    return array("i", ids)


def common_length(a: Sequence[int], b: Sequence[int]) -> int:
    """The length of the prefix that both share."""
    length = min(len(a), len(b))
    differing = np.flatnonzero(np.not_equal(a[:length], b[:length]))
    return int(differing[0]) if len(differing) else length
