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
"""A numpy array of floats."""
Totals: TypeAlias = Mapping[str, Array]
"""The sum of each tally by its name, as an array with one value for each resample of the data."""


@dataclass(frozen=True)
class Measure:
    """The formula of one score, with its range and direction."""

    of: Callable[[Totals], Array]
    """Computes the score from the totals, element by element. It gives NaN where undefined."""
    lowest: float = 0.0
    highest: float = 1.0
    higher_is_better: bool | None = True
    """None means that neither direction is better, as for a length. There is then no verdict."""
    per: str | None = None
    """The tally that is the score's unit, such as tokens. Runs are compared only if it agrees."""
    step: Callable[[Totals], Array] | None = None
    """Computes how far one changed answer could move a bounded score.

    Give it if some examples weigh far more than others, as those of a rare label do in macro F1.
    The interval then allows for such a change even where the data show no spread.
    """
    may_be_share: bool = False
    """Whether to treat a score of unknown range as a share, if it looks like one in all groups."""


class PartlyTallied(NamedTuple):
    """What `Metric.tally` returns if some scores cannot be computed from sums, such as a median."""

    tallies: Sequence[Mapping[str, float]]
    unsplit: Mapping[str, float]
    """Those scores by name. They are stored, but get no interval and no verdict."""


class Metric(ABC):
    """A way to score predictions, as tallies for each example and scores from their sums.

    A subclass defines `tally` and `measures`, and gets intervals and paired tests from the harness.
    Creating a metric must not load anything large.
    """

    Options: ClassVar[type[options.Options]] = options.Options
    """The metric's options, which users set with `--set METRIC.NAME=VALUE`."""
    learns_its_measures: ClassVar[bool] = False
    """Whether the names of the scores are known only after `prepare`."""
    for_task_files: ClassVar[bool] = True
    """Whether a task file may list it, which needs it to score any text against references."""
    version: ClassVar[int] = 1
    """Raise this number when a change moves the scores."""
    name: ClassVar[str] = ""
    """The name of a metric that is loaded from a path. Runs record it in place of the path."""
    libraries: ClassVar[tuple[str, ...]] = ()
    """The installed packages whose versions a run records."""
    calls_per_example: int = 0
    """How many requests it sends to models for each example. A search plans its budget by this."""
    language: str = "und"
    """The task's language, which decides how letter case is folded. It is set before `prepare`."""
    oldest_readable_version: ClassVar[int | None] = None
    """The oldest `version` whose stored tallies `measures` can read. None is the present one."""

    def __init__(self, options: options.Options) -> None:
        self.options = options

    def prepare(self, examples: Sequence[AnyExample]) -> None:  # noqa: B027 (optional to override)
        """Get ready before any model runs. Raise `UserError` if the examples cannot be scored."""

    def identity(self) -> dict[str, Json]:
        """Return what decides the scores besides the options, such as the revision of a model."""
        return {}

    @abstractmethod
    def tally(
        self, examples: Sequence[AnyExample], predictions: Sequence[Prediction[Any]]
    ) -> Sequence[Mapping[str, float]] | PartlyTallied:
        """Return, for each example, named numbers that can be summed. A missing one counts as zero.

        It may send requests to a model from `open_model`. The run records what they cost.
        """

    @abstractmethod
    def measures(self) -> Mapping[str, Measure]:
        """Return the scores that it reports, by name, each as a function of the summed tallies."""

    def described(self) -> dict[str, Json]:
        """Return the version, options and identity, as a run records them after `prepare`."""
        return {"version": self.version} | self.options.model_dump(mode="json") | self.identity()

    @classmethod
    def stored_measures(cls, scoring: Mapping[str, Json]) -> Mapping[str, Measure]:
        """Return the measures of a stored run, given what `described` returned for that run."""
        return cls(cls.Options.from_settings(scoring)).measures()


class Similarity(NamedTuple):
    """Three matrices, each with a row for every candidate and a column for every reference."""

    precision: Array
    recall: Array
    f1: Array


class SimilarityMetric(Metric):
    """A metric that a task can also use to choose among texts."""

    @abstractmethod
    def similarity(self, candidates: Sequence[str], references: Sequence[str]) -> Similarity:
        """Return how well each candidate matches each reference."""


def mean_of(tally: str) -> Measure:
    """Return the measure that is a tally's mean. Each example must also have `"examples": 1`."""
    return Measure(lambda totals: ratio(totals[tally], totals["examples"]))


def ratio(numerator: Array, denominator: Array, *, if_empty: float = 0.0) -> Array:
    """Divide element by element, with `if_empty` where the denominator is zero."""
    result = np.full(np.shape(denominator), if_empty)
    np.divide(numerator, denominator, out=result, where=denominator != 0)
    return result
