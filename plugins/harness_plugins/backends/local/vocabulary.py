"""The interface of a tokenizer, which transformers and llama.cpp each implement."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

# Some templates write today's date, which would change the prompts every day.
FIXED_DATE = "{%- macro strftime_now(format) -%}2025-01-01{%- endmacro -%}"


class Chat(NamedTuple):
    """The arguments of a chat template."""

    messages: list[dict[str, str]]
    """A last message of the assistant is left open. After one of the user, a reply is opened."""
    think: bool = False
    closed: bool = False
    """End the last message, and open no other."""

    @property
    def switches(self) -> dict[str, Any]:
        """The template's variable for thinking, under both of its usual names."""
        return {"enable_thinking": self.think, "thinking": self.think}

    @property
    def opens_answer(self) -> bool:
        return not self.closed and self.messages[-1]["role"] == "user"

    @property
    def continues_answer(self) -> bool:
        return not self.closed and not self.opens_answer


class Vocabulary(ABC):
    """A tokenizer. Text that spells a control token, such as `</s>`, is encoded as plain text."""

    name: str
    template: str
    """The chat template's source. Empty if there is none."""
    is_seq2seq = False
    start_id: int | None
    """The start token, or the end token if there is none."""
    adds_start: bool
    end_ids: set[int]
    unknown_id: int | None

    @abstractmethod
    def encode(self, text: str) -> list[int]:
        """Encode text, and add no start or end token."""

    def encode_prompt(self, text: str) -> list[int]:
        return self.encode(text)

    @abstractmethod
    def encode_markup(self, text: str) -> list[int]:
        """Encode a template's own text, in which control tokens are meant as such."""

    @abstractmethod
    def decode(self, ids: Sequence[int], *, control_tokens: bool) -> str: ...

    @abstractmethod
    def render_chat(self, chat: Chat) -> str: ...

    @abstractmethod
    def encode_chat(self, chat: Chat) -> list[int]: ...

    @abstractmethod
    def control_token_starting(self, text: str) -> int | None:
        """The id of the control token that `text` begins with, if it begins with one."""

    @abstractmethod
    def is_base(self, end_of_turn: int | None) -> bool:
        """Whether the files show that the model has not learnt the template that they hold.

        Qwen's base models ship one, and differ in that they do not stop at its end of a turn.
        In other families that says nothing: chat models of Gemma and Llama have shipped so too.
        """
