"""Requests as token ids: chat templates, start and end tokens, and where an answer begins."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from harness import REASONING_START, Generate, LogProbability, Request, UserError
from harness_plugins.local.options import LocalOptions
from harness_plugins.local.vocabulary import Chat, Vocabulary

T = TypeVar("T")


class Scored(NamedTuple):
    context: list[int]
    continuation: list[int]


class Tokens:
    def __init__(self, vocabulary: Vocabulary, options: LocalOptions) -> None:
        self._vocabulary = vocabulary
        self._think = options.think
        self.is_chat = vocabulary.has_template if options.chat is None else options.chat
        if self.is_chat and not vocabulary.has_template:
            raise UserError(f"model.chat is true, but {vocabulary.name} has no chat template.")
        self._start = [vocabulary.start_id] if vocabulary.adds_start else []
        self.end_ids = vocabulary.end_ids | self._end_of_turn()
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

    def of_prompt(self, request: Request) -> list[int]:
        if self.is_chat and not request.verbatim:
            return self._started(_templated(self._vocabulary.encode_chat, self._chat(request)))
        return self._of_text(self.render(request)) or [self._vocabulary.start_id]

    def of_scored(self, request: LogProbability) -> Scored:
        vocabulary = self._vocabulary
        if request.running_text:
            return self._of_running_text(request)
        prompt = self.of_prompt(request)
        if vocabulary.is_seq2seq:
            return Scored(prompt, vocabulary.encode(request.continuation.lstrip()))
        # The answer's tokens are those that it has in the whole text, wherever the space was put.
        if self.is_chat and not request.verbatim:
            answered = self._chat(request, request.continuation)
            whole = self._started(_templated(vocabulary.encode_chat, answered))
        else:
            whole = self._of_text(request.plain_text() + request.continuation)
        if request.verbatim and request.prompt and len(whole) > len(prompt):
            # lm-eval cuts by count, even through a token that spans both.
            return Scored(prompt, whole[len(prompt) :])
        shared = common_length([whole, prompt])
        return Scored(whole[:shared] or [vocabulary.start_id], whole[shared:])

    def decode(self, ids: Sequence[int], *, verbatim: bool = False) -> str:
        text = self._vocabulary.decode(ids, control_tokens=not verbatim)
        return text if verbatim else self._opening + text

    def _of_running_text(self, request: LogProbability) -> Scored:
        vocabulary, before, text = self._vocabulary, request.prompt, request.continuation
        if vocabulary.is_seq2seq:
            raise UserError("An encoder-decoder model has no probability for running text.")
        if request.verbatim and not before:
            # lm-eval scores a tokenizer's own start token too, after another one.
            return Scored([vocabulary.start_id], self._of_text(text))
        context, whole = vocabulary.encode(before), vocabulary.encode(before + text)
        # A token across the cut would score bytes on the wrong side of it.
        ids = whole[len(context) :] if whole[: len(context)] == context else vocabulary.encode(text)
        if vocabulary.unknown_id in ids:
            raise UserError(f"The tokenizer cannot spell the text that starts {text[:40]!r}.")
        return Scored([vocabulary.start_id, *context], ids)

    def _chat(self, request: Request, *answer: str) -> Chat:
        answered = [{"role": "assistant", "content": text.strip()} for text in answer]
        return Chat(request.messages() + answered, self._think and isinstance(request, Generate))

    def _of_text(self, text: str) -> list[int]:
        return self._started(self._vocabulary.encode_prompt(text))

    def _started(self, ids: list[int]) -> list[int]:
        return ids if ids[: len(self._start)] == self._start else self._start + ids

    def _end_of_turn(self) -> set[int]:
        """Many checkpoints name this token nowhere but in the template."""
        if not self.is_chat:
            return set()
        answered = self._chat(Request("?"), "§")._replace(closed=True)
        exchange = _templated(self._vocabulary.render_chat, answered)
        token = self._vocabulary.control_token_starting(exchange.rpartition("§")[2].strip())
        return set() if token is None else {token}


def _templated(apply: Callable[[Chat], T], chat: Chat) -> T:
    try:
        return apply(chat)
    except Exception as error:  # A template is a program, and can raise anything.
        raise UserError(
            f"The model's chat template fails ({str(error)[:200]}). "
            "--set model.chat=false prompts it with plain text."
        ) from error


def common_length(rows: Sequence[Sequence[int]]) -> int:
    """How many tokens all rows begin with."""
    columns = enumerate(zip(*rows, strict=False))
    return next((at for at, column in columns if len(set(column)) > 1), min(map(len, rows)))
