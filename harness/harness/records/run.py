"""A finished run, as it is stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from harness.backends.cache import CacheUse
from harness.backends.requests import FILTERED
from harness.options import format_settings
from harness.records.built_in import built_in_by_name
from harness.records.catalogue import ModelEntry
from harness.stats.intervals import Score
from harness.util.hashing import Json

Prompting: TypeAlias = Literal["chat", "plain", "mixed"]
FAILURES = (FILTERED, "cut_off", "empty", "unparsed")
"""An example that has several of these counts fails by the first."""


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


class Usage(BaseModel):
    """What some requests to models took, whether or not the cache had their replies."""

    model_config = ConfigDict(frozen=True)

    requests: int
    prompt_tokens: int
    reply_tokens: int
    seconds: float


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
    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)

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
    built_in: tuple[str, ...] = Field(default_factory=built_in_by_name)
    """Its task and metrics that were the harness's own, as `task:NAME` and `metric:NAME`."""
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
    fingerprint: str = Field(
        default="", validation_alias="premises", serialization_alias="premises"
    )
    """A digest of all that is known to decide a run before it starts, so a study can skip it."""
    selection: str = ""
    """A digest of the examples' ids, if they are not all of the split's."""
    spans: tuple[tuple[int, int], ...] = ()
    """Where such examples are in the split: the start and the end of each stretch of them."""
    data_settings: dict[str, Json] = {}
    """Those of `settings` that chose the data, such as a corpus."""
    has_text: bool = True
    """False for a copy that holds only each example's numbers."""
    interval_method: int = 1
    """The version of the method that gave the intervals in `metrics`."""
    prompting: Prompting | None = None
    """Whether its prompts went through a chat template. None where that is not known."""
    advice: str = ""
    """What to set, if most of its examples failed."""
    constant: dict[str, float] = {}
    """The scores of always giving the commonest answer, where they are known."""
    metric_usage: dict[str, Usage] = {}
    """What the metrics that ask models took, by metric. It is no part of the system's own cost."""
    cache: CacheUse = Field(default=CacheUse(), exclude=True)
    """It is not stored, and so only the run that a verb returns has it."""

    @property
    def has_built_in_task(self) -> bool:
        """Whether the task was the harness's own, and not a user's of the same name."""
        return f"task:{self.task}" in self.built_in

    @property
    def ranked(self) -> bool:
        return not self.unranked

    def settings_unlike(self, others: Sequence["Run"]) -> list[str]:
        """As `key=value`, those in which one of `others` differs, but for two models' defaults."""
        typed, theirs = self.invocation.settings, [(o, o.flat_settings) for o in others]
        return [
            format_settings({key: value})
            for key, value in self.flat_settings.items()
            if any(
                settings.get(key, value) != value
                and (other.model == self.model or key in typed or not key.startswith("model."))
                and not (self.is_backends_default(key) and other.is_backends_default(key))
                for other, settings in theirs
            )
        ]

    def is_backends_default(self, key: str) -> bool:
        """Nobody chose it. Two versions can record such a default differently."""
        options = (f"model.{name}" for name in self.catalogue.options) if self.catalogue else ()
        given = (*self.invocation.settings, *options)
        return key.startswith("model.") and not any(f"{g}.".startswith(f"{key}.") for g in given)

    def name_among(self, runs: Sequence["Run"]) -> str:
        return " ".join([self.model, *self.settings_unlike(runs)])

    @property
    def flat_settings(self) -> dict[str, Json]:
        """With a task's tables taken apart, as `--set labels.neg=bad` names their members."""
        flat: dict[str, Json] = {}
        for key, value in self.settings.items():
            is_table = isinstance(value, dict) and not key.startswith("model.")
            flat |= {f"{key}.{name}": value[name] for name in value} if is_table else {key: value}
        return flat
