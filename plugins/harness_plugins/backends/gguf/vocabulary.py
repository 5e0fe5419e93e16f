"""The tokenizer and the chat template that a GGUF file holds."""

import ctypes
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import llama_cpp
from llama_cpp.llama_chat_format import Jinja2ChatFormatter

from harness_plugins.backends.gguf.model import Model
from harness_plugins.backends.local.vocabulary import FIXED_DATE, Chat, Vocabulary

MOST_TOKEN_BYTES = 1024
# Two noncharacters, which no template writes.
_END_OF_ANSWER = "\ufdd0"
_BREAK = "\ufdd1"


class GgufVocabulary(Vocabulary):
    def __init__(self, model: Model) -> None:
        self._model = model
        vocabulary, ids = model.vocabulary, range(model.vocabulary_size)
        start, end = llama_cpp.llama_vocab_bos(vocabulary), llama_cpp.llama_vocab_eos(vocabulary)
        template = llama_cpp.llama_model_chat_template(model.pointer, None) or b""
        self.name = model.name
        self.template = template.decode()
        self.start_id = end if start < 0 else start
        self.adds_start = llama_cpp.llama_vocab_get_add_bos(vocabulary)
        self.end_ids = {id for id in ids if llama_cpp.llama_vocab_is_eog(vocabulary, id)}
        unknown = model.metadata("tokenizer.ggml.unknown_token_id")
        self.unknown_id = int(unknown) if unknown else None
        self._piece = cache(self._read_piece)
        self._control = {
            self._piece(id).decode(errors="replace"): id
            for id in ids
            if llama_cpp.llama_vocab_is_control(vocabulary, id) and self._piece(id)
        }
        longest_first = sorted(self._control, key=len, reverse=True)
        self._spelt = re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")
        self._adds_space = b"".join(map(self._piece, self.encode("a"))) == b" a"
        spelling = {id: text for text, id in self._control.items()}
        self._formatter = cache(
            lambda opens_answer: Jinja2ChatFormatter(
                FIXED_DATE + self.template,
                eos_token=spelling.get(end, ""),
                bos_token=spelling.get(start, ""),
                add_generation_prompt=opens_answer,
            )
        )

    def encode(self, text: str) -> list[int]:
        return self._tokenize(text, control_tokens=False)

    def encode_markup(self, text: str) -> list[int]:
        return self._tokenize(text, control_tokens=True)

    def decode(self, ids: Sequence[int], *, control_tokens: bool) -> str:
        # Not `llama_detokenize`, which takes the spaces before punctuation out for some models.
        hidden = () if control_tokens else set(self._control.values())
        text = b"".join(self._piece(id) for id in ids if id not in hidden).decode(errors="replace")
        return text.removeprefix(" ") if self._adds_space else text

    def render_chat(self, chat: Chat) -> str:
        messages: Any = [dict(message) for message in chat.messages]
        if chat.continues_answer:
            messages[-1]["content"] += _END_OF_ANSWER
        formatter = self._formatter(chat.opens_answer)
        text: str = formatter(messages=messages, **chat.switches).prompt
        return text[: text.rindex(_END_OF_ANSWER)] if chat.continues_answer else text

    def encode_chat(self, chat: Chat) -> list[int]:
        # With the spellings in the messages broken up, those that remain are the template's own.
        broken = [m | {"content": self._spelt.sub(_broken, m["content"])} for m in chat.messages]
        rendered = self.render_chat(chat._replace(messages=broken))
        if broken == chat.messages:
            return self.encode_markup(rendered)
        ids = []
        for at, text in enumerate(self._spelt.split(rendered)):
            ids += [self._control[text]] if at % 2 else self.encode(text.replace(_BREAK, ""))
        return ids

    def control_token_starting(self, text: str) -> int | None:
        found = self._spelt.match(text)
        return self._control[found[0]] if found else None

    def is_base(self, end_of_turn: int | None) -> bool:
        model = self._model
        # A file has room for one end token, and early files of chat models give the other one.
        is_named_chat = re.search("chat|instruct", model.metadata("general.name"), re.IGNORECASE)
        is_told = model.metadata("general.architecture").startswith("qwen") and not is_named_chat
        return is_told and end_of_turn not in (None, llama_cpp.llama_vocab_eos(model.vocabulary))

    def _tokenize(self, text: str, *, control_tokens: bool) -> list[int]:
        raw = text.encode(errors="replace")
        # SentencePiece writes a space in three bytes, and may put one after each control token.
        ids = (llama_cpp.llama_token * (4 * len(raw) + 4))()
        count = llama_cpp.llama_tokenize(
            self._model.vocabulary, raw, len(raw), ids, len(ids), False, control_tokens
        )
        assert count >= 0
        return list(ids[:count])

    def _read_piece(self, id: int) -> bytes:
        piece = ctypes.create_string_buffer(MOST_TOKEN_BYTES)
        size = llama_cpp.llama_token_to_piece(
            self._model.vocabulary, id, piece, len(piece), 0, True
        )
        return piece.raw[: max(size, 0)]


def _broken(spelling: re.Match[str]) -> str:
    return _BREAK.join(spelling[0])
