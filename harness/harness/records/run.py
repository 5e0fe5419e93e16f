"""A finished run, as it is stored."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from harness.backends.cache import CacheUse
from harness.backends.requests import FILTERED
from harness.records.adaptation import Adaptation
from harness.records.built_in import built_in_by_name
from harness.records.catalogue import ModelEntry
from harness.stats.intervals import Score
from harness.util.hashing import Json

Prompting: TypeAlias = Literal["chat", "plain", "mixed"]
FAILURES = (FILTERED, "cut_off", "empty", "unparsed")
"""The counts that mark a failed example. One that has several is put down to the first."""


@dataclass(frozen=True)
class Call:
    """One request and its reply. For a log-probability, `reply` is the text that was scored."""

    stage: str
    prompt: str
    reply: str
    log_probability: float | None


@dataclass(frozen=True)
class Result:
    """One example of a run: what the system was given, what it answered, and how that scored."""

    id: str
    group: str
    input: Json
    gold: Json
    output: Json
    details: dict[str, Json]
    tallies: dict[str, dict[str, float]]
    """Each metric's numbers for this example, which add up to the run's scores."""
    counts: dict[str, int]
    requests: list[Call]
    metadata: dict[str, Json] = field(default_factory=dict)
    """Other facts about the example, such as the columns of its table that the task did not use."""


class Usage(BaseModel):
    """What some requests to models took, whether or not the cache had their replies."""

    model_config = ConfigDict(frozen=True)

    requests: int
    prompt_tokens: int
    reply_tokens: int
    seconds: float


class Invocation(BaseModel):
    """The command that made a run, as the user typed it."""

    model_config = ConfigDict(frozen=True)

    verb: Literal["run", "score", "import"]
    task: str = ""
    split: str | None = None
    limit: int | None = None
    settings: dict[str, Json] = {}
    path: str = ""
    """The file or folder that was scored or imported."""


class Run(BaseModel):
    """One system on one benchmark: its setup, its scores and its cost.

    `harness.show` returns its examples. A field that is None was not recorded.
    """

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
    """An id that runs share if their task, split, data and metrics let them be compared."""
    model: str
    catalogue: ModelEntry | None
    identity: dict[str, Json]
    """What the model really was: its weights, device, number format and way of decoding."""
    settings: dict[str, Json]
    """Every option of the task and the model, as it was resolved."""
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
    """Where a selection's examples are in the split: the start and the end of each stretch."""
    data_settings: dict[str, Json] = {}
    """The settings that chose the data, such as a corpus."""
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
    declaration: dict[str, Json] | None = None
    """The task's facts that have no field of their own here, such as its licence and credit."""
    training_data: str | None = None
    """A digest of the training examples that it read, as few-shot examples do. Empty for none."""
    columns: dict[str, str] = {}
    """For a task file: a digest of each column that the run used."""
    unused_columns: dict[str, str] = {}
    """The same for the other columns, which another run's prompt may show."""
    cache: CacheUse = Field(default=CacheUse(), exclude=True)
    """How many replies came from the cache. Only a run that has just been made knows this."""

    @property
    def has_built_in_task(self) -> bool:
        """Whether the task was the harness's own, and not a user's of the same name."""
        return f"task:{self.task}" in self.built_in

    @property
    def ranked(self) -> bool:
        """Whether the run takes part in rankings."""
        return not self.unranked

    @property
    def adaptations(self) -> tuple[Adaptation, ...]:
        """The recipes that made the system, with their settings and data, oldest first."""
        return self.catalogue.adaptations if self.catalogue else ()

    @property
    def source(self) -> str:
        """What the model's name stood for, such as `hf:openai-community/gpt2`."""
        return self.catalogue.source if self.catalogue else self.model

    @property
    def backend(self) -> str:
        """The backend's name, or `predictions`, `imported` or `no model` if none was used."""
        if (verb := self.invocation.verb) != "run":
            return {"score": "predictions", "import": "imported"}[verb]
        is_a_model = ":" in self.source or self.adaptations
        return self.source.partition(":")[0] if is_a_model else "no model"

    @property
    def device(self) -> str | None:
        """Where the model ran, such as `cpu` or `cuda`. None for an API or a baseline."""
        if (layers := self.identity.get("gpu_layers")) is not None:
            return "gpu" if layers else "cpu"
        return self.identity.get("device")

    @property
    def number_format(self) -> str | None:
        """The format of the model's weights, such as `float32` or `nf4`, if it is known."""
        return self.identity.get("quantization") or self.identity.get("dtype")

    @property
    def all_columns(self) -> dict[str, str]:
        """For a task file: a digest of each column of its table, except the target."""
        return self.columns | self.unused_columns

    def has_data_of(self, other: "Run") -> bool:
        """Return whether both splits are the same, in every column that either run used."""
        ours, theirs = self.all_columns, other.all_columns
        names = columns_to_compare(self.columns, ours, other.columns, theirs)
        return self.data == other.data or (bool(names) and all(ours[n] == theirs[n] for n in names))

    def is_backends_default(self, key: str) -> bool:
        """Return whether a `model.` setting was chosen by neither the user nor the catalogue."""
        options = (f"model.{name}" for name in self.catalogue.options) if self.catalogue else ()
        given = (*self.invocation.settings, *options)
        return key.startswith("model.") and not any(f"{g}.".startswith(f"{key}.") for g in given)


def columns_to_compare(
    used_a: Collection[str], all_a: Collection[str], used_b: Collection[str], all_b: Collection[str]
) -> list[str]:
    """The columns that decide whether two tables hold the same examples.

    They are those that both have and either run used. There are none if each table lacks a column
    that the other's run used.
    """
    if not (set(used_a) <= set(all_b) or set(used_b) <= set(all_a)):
        return []
    return sorted({*used_a, *used_b}.intersection(all_a, all_b))
