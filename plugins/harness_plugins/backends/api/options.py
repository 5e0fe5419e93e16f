"""What `--set model.NAME=VALUE` can change."""

from typing import Annotated

from pydantic import Field, PositiveInt, field_validator

from harness import Options
from harness.options import Arguments
from harness.util import Json

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]

# These would replace the task's prompt or the run's model, or give a reply that is not read.
RESERVED = {
    "contents", "echo", "input", "messages", "model", "models", "n", "prompt", "prompt_embeds",
    "raw", "stream", "suffix",
}  # fmt: skip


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

    @field_validator("body")
    @classmethod
    def _only_adds(cls, body: dict[str, Json]) -> dict[str, Json]:
        for name in body:
            if name.partition(".")[0].lower() in RESERVED:
                raise ValueError(
                    f"{name} cannot be set, since the harness decides what is asked of which "
                    "model. The prompt is the task's, and the model's name is in --model."
                )
        return body
