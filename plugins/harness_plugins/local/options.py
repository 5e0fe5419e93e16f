"""What `--set model.NAME=VALUE` can change for any local model."""

from pydantic import NonNegativeInt, PositiveInt

from harness import Json, Options


class LocalOptions(Options):
    context: PositiveInt | None = None
    revision: str | None = None
    chat: bool | None = None
    think: bool = False
    reasoning_tokens: NonNegativeInt = 2048

    def decoding(self) -> dict[str, Json]:
        return {
            "decoding": "greedy",
            "think": self.think,
            "reasoning_tokens": self.reasoning_tokens,
        }
