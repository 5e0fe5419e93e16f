"""A system's predictions before they are scored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from harness.data.example import Prediction
from harness.records.catalogue import ModelEntry
from harness.records.run import Call, Prompting
from harness.util.hashing import Json


@dataclass(frozen=True)
class Predictions:
    """What one system made of some examples, and what it took."""

    model: str
    predictions: Sequence[Prediction[Json]]
    settings: Mapping[str, Json]
    calls: Sequence[list[Call]] = ()
    catalogue: ModelEntry | None = None
    identity: Mapping[str, Json] = field(default_factory=dict)
    libraries: Sequence[str] = ()
    counts: Mapping[str, int] = field(default_factory=dict)
    """To add to those of the predictions."""
    prompt_tokens: int = 0
    reply_tokens: int = 0
    model_seconds: float = 0.0
    unranked: Sequence[str] = ()
    prompting: Prompting | None = None
