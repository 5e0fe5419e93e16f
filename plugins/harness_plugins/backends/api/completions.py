"""Parsing a chat or text completion, in the shapes that different servers give it."""

import re

from pydantic import BaseModel, Field, ValidationError

from harness.backends import REASONING_END, REASONING_START
from harness.util import Json, first_problem
from harness_plugins.backends.api.errors import TransientError

BROKEN_OFF = ("abort", "error")
RAN_OUT = ("length", "model_length", "max_tokens")
# Gemini adds its own reason to OpenAI's, and gateways pass on that of the provider behind them.
BLOCKED = re.compile("content_filter|refusal|safety|recitation|blocklist|prohibited|spii|guardrail")
REASONING_PARTS = ("thinking", "reasoning")


class _Part(BaseModel):
    type: str = "text"
    text: str | None = None
    thinking: "str | list[_Part] | None" = None


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    reasoning_content: str | list[_Part] | None = None
    reasoning: str | list[_Part] | None = None
    refusal: str | None = None

    def parts(self, *kinds: str) -> list[_Part]:
        parts = self.content if isinstance(self.content, list) else [_Part(text=self.content)]
        return [part for part in parts if part.type in kinds]


class _Choice(BaseModel):
    message: _Message | None = None
    text: str | None = None
    finish_reason: str | None = None
    logprobs: Json = None


class _Details(BaseModel):
    reasoning_tokens: int | None = None


class _Usage(_Details):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    completion_tokens_details: _Details | None = None

    @property
    def unlisted_tokens(self) -> int:
        """Gemini counts its reasoning only in the total."""
        if not (self.total_tokens and self.prompt_tokens):
            return 0
        return max(0, self.total_tokens - self.prompt_tokens - (self.completion_tokens or 0))


class Completion(BaseModel):
    """The body of a successful response."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None
    system_fingerprint: Json = None

    @classmethod
    def read(cls, content: dict[str, Json]) -> "Completion":
        """Parse a response. One with neither a text nor a null is retried, and never scored."""
        match content:
            case {"promptFeedback": {"blockReason": str()}}:  # Gemini's, which has no choices.
                content = content | {"choices": [{"finish_reason": "content_filter"}]}
        try:
            completion = cls.model_validate(content)
        except ValidationError as error:
            problem = first_problem(error).rstrip(".")
            raise TransientError(f"a reply of another shape ({problem})") from None
        choice = completion.choices[0]
        if choice.finish_reason in BROKEN_OFF:
            raise TransientError("a reply that the server broke off")
        has_message = choice.message and (choice.message.model_fields_set or choice.finish_reason)
        has_text = has_message or "text" in choice.model_fields_set
        if not (has_text or completion.is_filtered or completion.ran_out):
            raise TransientError("a reply with neither a message nor a text")
        return completion

    @property
    def raw(self) -> str:
        """The generated text, with any reasoning in front, as a local model would write it."""
        answer = self.choices[0].text or _text(self._message.parts("text", "output_text"))
        if reasoning := self._reasoning:
            return f"{REASONING_START}{reasoning}{REASONING_END}{answer}"
        return answer

    @property
    def ran_out(self) -> bool:
        """Whether generation stopped at the limit on tokens."""
        return self._finish_reason in RAN_OUT

    @property
    def is_filtered(self) -> bool:
        refusal = self._message.refusal or self._message.parts("refusal")
        return bool(refusal or BLOCKED.match(self._finish_reason))

    @property
    def reports_reasoning(self) -> bool:
        """Whether the server says that the model reasoned. Marks in the text do not count."""
        usage = self.usage or _Usage()
        details = usage.completion_tokens_details or usage
        return bool(self._reasoning or details.reasoning_tokens or usage.unlisted_tokens)

    @property
    def prompt_tokens(self) -> int:
        return (self.usage and self.usage.prompt_tokens) or 0

    @property
    def reply_tokens(self) -> int:
        usage = self.usage or _Usage()
        return (usage.completion_tokens or 0) + usage.unlisted_tokens

    @property
    def _message(self) -> _Message:
        return self.choices[0].message or _Message()

    @property
    def _finish_reason(self) -> str:
        return (self.choices[0].finish_reason or "").lower()

    @property
    def _reasoning(self) -> str:
        message = self._message
        return _text(
            message.reasoning_content or message.reasoning or message.parts(*REASONING_PARTS)
        )


def _text(content: str | list[_Part] | None) -> str:
    if isinstance(content, list):
        return "".join(part.text or _text(part.thinking) for part in content)
    return content or ""
