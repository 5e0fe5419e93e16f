"""What `--set model.NAME=VALUE` can change for any local model."""

from pydantic import NonNegativeInt, PositiveInt

from harness import Options
from harness.util import Json

REASONING_TOKENS = 16_384
# For a model whose template shows no sign of reasoning.
UNEXPECTED_REASONING_TOKENS = 2048


class LocalOptions(Options):
    context: PositiveInt | None = None
    revision: str | None = None
    chat: bool | None = None
    think: bool = False
    reasoning_tokens: NonNegativeInt | None = None

    def reasoning_budget(self, *, may_reason: bool) -> int:
        usual = REASONING_TOKENS if may_reason else UNEXPECTED_REASONING_TOKENS
        return usual if self.reasoning_tokens is None else self.reasoning_tokens

    def decoding(self, *, may_reason: bool) -> dict[str, Json]:
        return {
            "decoding": "greedy",
            "think": self.think,
            "reasoning_tokens": self.reasoning_budget(may_reason=may_reason),
        }
