"""A server's answer, in the shapes that servers give it."""

from pydantic import BaseModel, Field, ValidationError

from harness import REASONING_END, REASONING_START, Json, first_problem
from harness_plugins.api.faults import TransientError

BROKEN_OFF = ("abort", "error")


class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None


class _Choice(BaseModel):
    message: _Message | None = None
    text: str | None = None
    finish_reason: str | None = None
    logprobs: Json = None


class _Details(BaseModel):
    reasoning_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    completion_tokens_details: _Details | None = None


class Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None

    @classmethod
    def read(cls, content: Json) -> "Completion":
        """Only a text or a null is an answer. Anything else would be scored as an empty one."""
        try:
            completion = cls.model_validate(content)
        except ValidationError as error:
            problem = first_problem(error).rstrip(".")
            raise TransientError(f"a reply of another shape ({problem})") from None
        choice = completion.choices[0]
        if choice.finish_reason in BROKEN_OFF:
            raise TransientError("a reply that the server broke off")
        has_message = choice.message and (choice.message.model_fields_set or choice.finish_reason)
        if not has_message and "text" not in choice.model_fields_set:
            raise TransientError("a reply with neither a message nor a text")
        return completion

    @property
    def raw(self) -> str:
        """With any reasoning in front, as a local model writes it."""
        message = self.choices[0].message
        if message is None:
            return self.choices[0].text or ""
        parts = message.content or ""
        answer = parts if isinstance(parts, str) else "".join(part.text for part in parts)
        reasoning = message.reasoning_content or message.reasoning
        return f"{REASONING_START}{reasoning}{REASONING_END}{answer}" if reasoning else answer

    @property
    def ran_out(self) -> bool:
        return self.choices[0].finish_reason == "length"

    @property
    def has_reasoned(self) -> bool:
        details = self.usage and self.usage.completion_tokens_details
        hidden = details and details.reasoning_tokens
        return (
            bool(hidden)
            or self.raw.lstrip().startswith(REASONING_START)
            or REASONING_END in self.raw
        )

    @property
    def prompt_tokens(self) -> int:
        return (self.usage and self.usage.prompt_tokens) or 0

    @property
    def reply_tokens(self) -> int:
        return (self.usage and self.usage.completion_tokens) or 0
