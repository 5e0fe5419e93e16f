"""A finished run, as it is stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from harness.catalogue import ModelEntry
from harness.serial import Json
from harness.statistics import Score


@dataclass(frozen=True)
class Call:
    """One request and its reply. For a log-probability, `reply` is the text that was scored."""

    stage: str
    prompt: str
    reply: str
    log_probability: float | None


@dataclass(frozen=True)
class Result:
    """One example of a run."""

    id: str
    group: str
    input: Json
    gold: Json
    output: Json
    details: dict[str, Json]
    tallies: dict[str, dict[str, float]]
    """By metric."""
    counts: dict[str, int]
    requests: list[Call]


class Invocation(BaseModel):
    """What the user asked for, in their words."""

    model_config = ConfigDict(frozen=True)

    verb: Literal["run", "score", "import"]
    task: str = ""
    split: str | None = None
    limit: int | None = None
    settings: dict[str, Json] = {}
    path: str = ""
    """Of the predictions or the import."""


class Run(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str = Field(pattern="^[0-9a-f]{12}$")
    created: datetime
    task: str
    task_version: int
    language: str
    split: str
    data: str
    """A digest of the split's examples."""
    scoring: dict[str, dict[str, Json]]
    """For each metric: its version, options and identity."""
    benchmark: str
    """A digest of what must be equal for two runs to be compared."""
    model: str
    catalogue: ModelEntry | None
    identity: dict[str, Json]
    """What the model really was: its revision, number format and way of decoding."""
    settings: dict[str, Json]
    libraries: dict[str, str]
    examples: int
    groups: int
    unranked: tuple[str, ...]
    """Why the run is kept out of rankings, if it is: such as `sample`, `limited` or `oracle`."""
    headline: str
    metrics: dict[str, Score]
    counts: dict[str, int]
    prompt_tokens: int
    reply_tokens: int
    model_seconds: float
    """The time that the replies took when they were made, in this process or an earlier one."""
    invocation: Invocation
    premises: str = ""
    """A digest of all that is known to decide a run before it starts, so a study can skip it."""
    selection: str = ""
    """A digest of the examples' ids, if they are not all of the split's."""
    data_settings: dict[str, Json] = {}
    """Those of `settings` that chose the data, such as a corpus."""
    has_text: bool = True
    """False for a copy that holds only each example's numbers."""
    interval_method: int = 1
    """The version of the method that gave the intervals in `metrics`."""

    @property
    def ranked(self) -> bool:
        return not self.unranked

    def settings_unlike(self, others: Sequence["Run"]) -> list[str]:
        """As `key=value`, those in which one of `others` differs, but for two models' defaults."""
        typed = self.invocation.settings
        return [
            f"{key}={value}"
            for key, value in self.settings.items()
            if any(
                other.settings.get(key, value) != value
                and (other.model == self.model or key in typed or not key.startswith("model."))
                for other in others
            )
        ]
