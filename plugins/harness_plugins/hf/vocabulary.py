"""A transformers tokenizer."""

from collections.abc import Sequence
from typing import Any

from harness import read_json
from harness_plugins.hf.blueprint import Blueprint
from harness_plugins.local.vocabulary import FIXED_DATE, Chat, Vocabulary


class TransformersVocabulary(Vocabulary):
    def __init__(self, blueprint: Blueprint) -> None:
        self._tokenizer = tokenizer = blueprint.tokenizer
        start = tokenizer.bos_token_id
        self.name = blueprint.base.name
        self.has_template = bool(tokenizer.chat_template)
        self.is_seq2seq = blueprint.is_seq2seq
        self.start_id = tokenizer.eos_token_id if start is None else start
        self.adds_start = tokenizer.encode("a")[0] == start
        self.end_ids = _end_ids(blueprint)
        self.unknown_id = tokenizer.unk_token_id

    def encode(self, text: str) -> list[int]:
        return self._encode(text, framed=False)

    def encode_prompt(self, text: str) -> list[int]:
        """Only an encoder's input takes the tokenizer's additions: one may be an end token."""
        return self._encode(text, framed=self.is_seq2seq)

    def decode(self, ids: Sequence[int], *, control_tokens: bool) -> str:
        text: str = self._tokenizer.decode(
            ids, skip_special_tokens=not control_tokens, clean_up_tokenization_spaces=False
        )
        return text

    def render_chat(self, chat: Chat) -> str:
        return str(self._template(chat, tokenize=False))

    def encode_chat(self, chat: Chat) -> list[int]:
        return list(self._template(chat, tokenize=True))

    def control_token_starting(self, text: str) -> int | None:
        first = self._tokenizer.encode(text, add_special_tokens=False)[:1]
        return next((id for id in first if id in self._tokenizer.added_tokens_decoder), None)

    def _encode(self, text: str, *, framed: bool) -> list[int]:
        ids: list[int] = self._tokenizer.encode(
            text, add_special_tokens=framed, split_special_tokens=True, verbose=False
        )
        return ids

    def _template(self, chat: Chat, *, tokenize: bool) -> Any:
        return self._tokenizer.apply_chat_template(
            chat.messages,
            chat_template=FIXED_DATE + self._tokenizer.get_chat_template(),
            add_generation_prompt=chat.opens_answer,
            continue_final_message=chat.continues_answer,
            enable_thinking=chat.think,
            tokenize=tokenize,
            sanitize_control_tokens=tokenize,
            return_dict=False,
            tokenizer_kwargs={"verbose": False},
        )


def _end_ids(blueprint: Blueprint) -> set[int]:
    named = [blueprint.tokenizer.eos_token_id, getattr(blueprint.config, "eos_token_id", None)]
    if (shipped := blueprint.base.folder / "generation_config.json").is_file():
        named.append(read_json(shipped).get("eos_token_id"))
    listed = (ids if isinstance(ids, list) else [ids] for ids in named)
    return {id for ids in listed for id in ids if id is not None}
