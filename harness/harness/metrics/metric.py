"""Scores as functions of tallies that add up over examples."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from harness import options
from harness.data.example import AnyExample, Prediction
from harness.util.hashing import Json

Array: TypeAlias = NDArray[np.float64]
Totals: TypeAlias = Mapping[str, Array]


@dataclass(frozen=True)
class Measure:
    """One reported number.

    `of` is given arrays, with one total for each resample of the data, and works element by
    element. It returns NaN where the measure is undefined.
    """

    of: Callable[[Totals], Array]
    lowest: float = 0.0
    highest: float = 1.0
    higher_is_better: bool | None = True
    """None if neither direction is better, as with a length. It then gets no verdict."""
    per: str | None = None
    """A tally that is this measure's unit. Runs in which it differs are not compared on it."""
    step: Callable[[Totals], Array] | None = None
    """How far one other answer could move a bounded score, if some examples weigh far more.

    Those of a rare label do in macro F1. Where they all went alike the data show no spread, so
    the interval adds this.
    """
    may_be_share: bool = False
    """For a score whose range nobody declared: it is a share if every group's looks like one."""


class PartlyTallied(NamedTuple):
    """For a metric with scores that no tallies add up to, such as a median."""

    tallies: Sequence[Mapping[str, float]]
    unsplit: Mapping[str, float]
    """These are stored with their value, and get no interval and no verdict."""


class Metric(ABC):
    """A family of measures that share their tallies. Creating one loads nothing large."""

    Options: ClassVar[type[options.Options]] = options.Options
    """Set as `--set METRIC.NAME=VALUE`."""
    learns_its_measures: ClassVar[bool] = False
    """Whether `measures` needs `prepare` first."""
    for_task_files: ClassVar[bool] = True
    """False if it cannot score any text against its references."""
    version: ClassVar[int] = 1
    name: ClassVar[str] = ""
    """Only for a metric that is made from a path, so that runs do not record the path."""
    libraries: ClassVar[tuple[str, ...]] = ()
    calls_per_example: int = 0
    """The requests that it sends to models once it is prepared, for a search's budget."""
    language: str = "und"
    """The task's, by which letter case is folded. It is set before `prepare`."""
    oldest_readable_version: ClassVar[int | None] = None
    """Set it where `measures` also reads the tallies that earlier versions stored."""

    def __init__(self, options: options.Options) -> None:
        self.options = options

    def prepare(self, examples: Sequence[AnyExample]) -> None:  # noqa: B027 (optional to override)
        """Called before any model runs. Raise `UserError` if these examples cannot be scored."""

    def identity(self) -> dict[str, Json]:
        """What decides the scores besides the options, such as the revision of a model."""
        return {}

    @abstractmethod
    def tally(
        self, examples: Sequence[AnyExample], predictions: Sequence[Prediction[Any]]
    ) -> Sequence[Mapping[str, float]] | PartlyTallied:
        """Numbers for each example that can be summed. A tally that is left out is zero.

        It may send requests to a model from `open_model`. The run records what they cost.
        """

    @abstractmethod
    def measures(self) -> Mapping[str, Measure]:
        """The scores that it reports, by name, each as a function of the summed tallies."""

    def described(self) -> dict[str, Json]:
        """Once it is prepared: all that decides its scores."""
        return {"version": self.version} | self.options.model_dump(mode="json") | self.identity()

    @classmethod
    def stored_measures(cls, scoring: Mapping[str, Json]) -> Mapping[str, Measure]:
        """The measures of a stored run, from the options and identity that it recorded."""
        return cls(cls.Options.from_settings(scoring)).measures()


class Similarity(NamedTuple):
    """Each with a row for every candidate and a column for every reference."""

    precision: Array
    recall: Array
    f1: Array


class SimilarityMetric(Metric):
    """A metric that a task can also use to choose among texts."""

    @abstractmethod
    def similarity(self, candidates: Sequence[str], references: Sequence[str]) -> Similarity:
        """How well each candidate matches each reference."""


def mean_of(tally: str) -> Measure:
    """The mean over examples, for a metric whose tallies include `examples`."""
    return Measure(lambda totals: ratio(totals[tally], totals["examples"]))


def ratio(numerator: Array, denominator: Array, *, if_empty: float = 0.0) -> Array:
    """Divide element by element, with `if_empty` where the denominator is zero."""
    result = np.full(np.shape(denominator), if_empty)
    np.divide(numerator, denominator, out=result, where=denominator != 0)
    return result
