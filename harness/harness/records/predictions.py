"""A system's predictions before they are scored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from harness.backends.requests import Reply
from harness.data.example import Prediction
from harness.records.catalogue import ModelEntry
from harness.records.run import Call, Prompting, Usage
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
    replies: Mapping[Any, Reply] = field(default_factory=dict)
    """The reply to each distinct request, so that one that several examples share counts once."""
    own_seconds: float = 0.0
    """The time of a system that makes no requests."""
    unranked: Sequence[str] = ()
    prompting: Prompting | None = None
    training_data: str | None = None
    """A digest of the training examples that the system read. None if that is not known."""

    @property
    def usage(self) -> Usage:
        """What the system took to make them."""
        replies = self.replies.values()
        return Usage(
            requests=len(replies),
            prompt_tokens=sum(reply.prompt_tokens for reply in replies),
            reply_tokens=sum(reply.reply_tokens for reply in replies),
            seconds=self.own_seconds + sum(reply.seconds for reply in replies),
        )

    def followed_by(self, later: "Predictions") -> "Predictions":
        """Return these predictions, followed by the same system's for more examples."""
        ways = {self.prompting, later.prompting} - {None}
        return replace(
            later,
            predictions=[*self.predictions, *later.predictions],
            calls=[*self.calls, *later.calls],
            replies={**self.replies, **later.replies},
            own_seconds=self.own_seconds + later.own_seconds,
            prompting="mixed" if len(ways) > 1 else next(iter(ways), None),
        )

    def reordered(self, positions: Sequence[int]) -> "Predictions":
        """Return the predictions at `positions`, in that order."""
        return replace(
            self,
            predictions=[self.predictions[at] for at in positions],
            calls=self.calls and [self.calls[at] for at in positions],
        )
