"""What `--set model.NAME=VALUE` can change."""

from typing import Literal

from pydantic import PositiveInt

from harness_plugins.backends.local.options import LocalOptions


class TransformersOptions(LocalOptions):
    device: str = "auto"
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    batch_size: PositiveInt | None = None
    adapter: str | None = None
    adapters: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)
