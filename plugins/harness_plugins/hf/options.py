"""What `--set model.NAME=VALUE` can change."""

from typing import Literal

from pydantic import NonNegativeInt, PositiveInt

from harness import Options


class TransformersOptions(Options):
    device: str = "auto"
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    batch_size: PositiveInt | None = None
    context: PositiveInt | None = None
    revision: str | None = None
    chat: bool | None = None
    think: bool = False
    reasoning_tokens: NonNegativeInt = 2048
    adapters: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)
