"""A transformers tokenizer."""

from collections.abc import Sequence
from typing import Any

from harness.data import read_json
from harness_plugins.backends.hf.model_spec import ModelSpec
from harness_plugins.backends.local.vocabulary import FIXED_DATE, Chat, Vocabulary


class TransformersVocabulary(Vocabulary):
    def __init__(self, spec: ModelSpec, *, is_adapted: bool = False) -> None:
        """`is_adapted` says that the model has adapters that `spec` does not hold."""
        self._tokenizer = tokenizer = spec.tokenizer
        start = tokenizer.bos_token_id
        self.name = spec.base.name
        self.template = tokenizer.get_chat_template() if tokenizer.chat_template else ""
        self.is_seq2seq = spec.is_seq2seq
        self.start_id = tokenizer.eos_token_id if start is None else start
        self.adds_start = tokenizer.encode("a")[0] == start
        self.end_ids = _end_ids(spec)
        self.unknown_id = tokenizer.unk_token_id
        self._model_type: str = spec.config.model_type
        self._is_adapted = is_adapted or spec.adapter is not None

    def encode(self, text: str) -> list[int]:
        return self._encode(text, framed=False)

    def encode_prompt(self, text: str) -> list[int]:
        """Add the tokenizer's special tokens only for an encoder, since one may end the text."""
        return self._encode(text, framed=self.is_seq2seq)

    def encode_markup(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(text, add_special_tokens=False)
        return ids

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
        first = self.encode_markup(text)[:1]
        return next((id for id in first if id in self._tokenizer.added_tokens_decoder), None)

    def is_base(self, end_of_turn: int | None) -> bool:
        # An adapter may have been trained with the template.
        is_told = self._model_type.startswith("qwen") and not self._is_adapted
        return is_told and end_of_turn is not None and end_of_turn not in self.end_ids

    def _encode(self, text: str, *, framed: bool) -> list[int]:
        ids: list[int] = self._tokenizer.encode(
            text, add_special_tokens=framed, split_special_tokens=True, verbose=False
        )
        return ids

    def _template(self, chat: Chat, *, tokenize: bool) -> Any:
        return self._tokenizer.apply_chat_template(
            chat.messages,
            chat_template=FIXED_DATE + self.template,
            add_generation_prompt=chat.opens_answer,
            continue_final_message=chat.continues_answer,
            tokenize=tokenize,
            sanitize_control_tokens=tokenize,
            return_dict=False,
            tokenizer_kwargs={"verbose": False},
            **chat.switches,
        )


def _end_ids(spec: ModelSpec) -> set[int]:
    parts = (spec.tokenizer, spec.config, spec.config.get_text_config())
    named = [getattr(part, "eos_token_id", None) for part in parts]
    if (shipped := spec.base.folder / "generation_config.json").is_file():
        named.append(read_json(shipped).get("eos_token_id"))
    listed = (ids if isinstance(ids, list) else [ids] for ids in named)
    return {id for ids in listed for id in ids if id is not None}
