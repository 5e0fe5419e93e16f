"""What `--set model.NAME=VALUE` can change."""

from typing import Annotated

from pydantic import Field, PositiveInt

from harness import Arguments, Options

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class ApiOptions(Options):
    chat: bool | None = None
    likelihoods: bool | None = None
    context: PositiveInt | None = None
    reasoning_tokens: PositiveInt | None = None
    start_token: str = ""
    body: Arguments = {}  # noqa: RUF012 (pydantic copies it)
    revision: str | None = None
    key_variable: str | None = None
    concurrency: Annotated[int, Field(ge=1, le=1024)] = 8
    requests_per_minute: Positive | None = None
    timeout: Positive | None = None
    deadline: Positive = 900
