"""What `--set model.NAME=VALUE` can change for any local model."""

from pydantic import NonNegativeInt, PositiveInt

from harness import Options


class LocalOptions(Options):
    context: PositiveInt | None = None
    revision: str | None = None
    chat: bool | None = None
    think: bool = False
    reasoning_tokens: NonNegativeInt = 2048
