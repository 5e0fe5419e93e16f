"""Requests as token ids: chat templates, start and end tokens, and where an answer begins."""

from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from harness import REASONING_START, Generate, LogProbability, Request, UserError
from harness_plugins.local.options import LocalOptions
from harness_plugins.local.vocabulary import Chat, Vocabulary

T = TypeVar("T")
Ids: TypeAlias = "array[int]"
"""A tenth of a list's memory, since a run holds those of all its prompts."""


class Scored(NamedTuple):
    context: Ids
    continuation: Ids


class Tokens:
    def __init__(self, vocabulary: Vocabulary, options: LocalOptions) -> None:
        self._vocabulary = vocabulary
        self._think = options.think
        self.is_chat = vocabulary.has_template if options.chat is None else options.chat
        if self.is_chat and not vocabulary.has_template:
            raise UserError(f"model.chat is true, but {vocabulary.name} has no chat template.")
        # One prompt is often followed by each of several labels.
        self._of_question = lru_cache(maxsize=1)(self.of_prompt)
        self.end_of_turn = self._end_of_turn()
        self.end_ids = vocabulary.end_ids | {id for id in [self.end_of_turn] if id is not None}
        # Some templates open the model's reasoning for it.
        opens = self.render(Generate("?")).rstrip().endswith(REASONING_START)
        self._opening = REASONING_START if opens else ""

    def count(self, text: str) -> int:
        return len(self._vocabulary.encode(text))

    def render(self, request: Request) -> str:
        if request.verbatim or (isinstance(request, LogProbability) and request.running_text):
            return request.prompt
        if self.is_chat:
            return _templated(self._vocabulary.render_chat, self._chat(request))
        # A token takes the space before it, so a prompt that ends in one misleads the model.
        return request.plain_text().rstrip(" ")

    def of_prompt(self, request: Request) -> Ids:
        if self.is_chat and not request.verbatim:
            return self._started(_templated(self._vocabulary.encode_chat, self._chat(request)))
        return self._of_text(self.render(request)) or self._start

    def of_scored(self, request: LogProbability) -> Scored:
        vocabulary = self._vocabulary
        if request.running_text:
            return self._of_running_text(request)
        prompt = self._of_question(replace(request, continuation=""))
        if vocabulary.is_seq2seq:
            return Scored(prompt, self._plain(request.continuation.lstrip()))
        # The answer's tokens are those that it has in the whole text, wherever the space was put.
        if self.is_chat and not request.verbatim:
            answered = self._chat(request, request.continuation)
            whole = self._started(_templated(vocabulary.encode_chat, answered))
        else:
            whole = self._of_text(request.plain_text() + request.continuation)
        shared = common_length(whole, prompt)
        # lm-eval cuts by count, even through a token that spans both.
        by_count = request.verbatim and request.prompt and len(whole) > len(prompt)
        if by_count or shared == len(prompt):
            return Scored(prompt, whole[len(prompt) :])
        return Scored(whole[:shared] or self._start, whole[shared:])

    @cached_property
    def endings(self) -> list[int]:
        """The tokens of which any one ends an answer."""
        ends = self.end_ids if self.end_of_turn is None else {self.end_of_turn}
        if self._vocabulary.is_seq2seq:
            return sorted(ends)
        # After a word, since some tokenizers put a space before a text's first token.
        word = self._plain("a")
        breaks = (self._plain(f"a{line_break}")[len(word) :] for line_break in ("\n", "\n\n"))
        return sorted(ends | {ids[0] for ids in breaks if ids})

    def of_answer(self, request: Request, answer: str) -> Scored:
        """The prompt as it will be asked, and the tokens that the model should write or score."""
        if isinstance(request, LogProbability):
            return self.of_scored(request)
        space = "" if request.prompt[-1:].isspace() else " "
        whole = LogProbability(
            request.prompt, request.history, verbatim=request.verbatim, continuation=space + answer
        )
        prompt, scored = self.of_prompt(request), self.of_scored(whole)
        # No model can write a token that began in its prompt.
        return scored if scored.context == prompt else Scored(prompt, self._plain(answer))

    def decode(self, ids: Sequence[int], *, verbatim: bool = False) -> str:
        text = self._vocabulary.decode(list(ids), control_tokens=not verbatim)
        return text if verbatim else self._opening + text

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
        if vocabulary.unknown_id in ids:
            raise UserError(f"The tokenizer cannot spell the text that starts {text[:40]!r}.")
        return Scored(self._start + context, ids)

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

    def _of_text(self, text: str) -> Ids:
        return self._started(self._vocabulary.encode_prompt(text))

    def _started(self, encoded: list[int]) -> Ids:
        ids = compact(encoded)
        return self._start + ids if self._vocabulary.adds_start and ids[:1] != self._start else ids

    def _end_of_turn(self) -> int | None:
        """Many checkpoints name this token nowhere but in the template."""
        if not self.is_chat:
            return None
        answered = self._chat(Request("?"), "§")._replace(closed=True)
        exchange = _templated(self._vocabulary.render_chat, answered)
        return self._vocabulary.control_token_starting(exchange.rpartition("§")[2].strip())


def _templated(apply: Callable[[Chat], T], chat: Chat) -> T:
    try:
        return apply(chat)
    except Exception as error:  # A template is a program, and can raise anything.
        raise UserError(
            f"The model's chat template fails ({str(error)[:200]}). "
            "--set model.chat=false prompts it with plain text."
        ) from error


def compact(ids: Iterable[int]) -> Ids:
    return array("i", ids)


def common_length(a: Sequence[int], b: Sequence[int]) -> int:
    """How many tokens both begin with."""
    length = min(len(a), len(b))
    differing = np.flatnonzero(np.not_equal(a[:length], b[:length]))
    return int(differing[0]) if len(differing) else length
