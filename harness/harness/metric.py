"""Scores as functions of tallies that add up over examples."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from harness.task import AnyExample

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
    higher_is_better: bool = True


class Metric(ABC):
    """A family of measures that share their tallies. Creating one loads nothing large."""

    version: ClassVar[int] = 1

    @abstractmethod
    def tally(
        self, examples: Sequence[AnyExample], outputs: Sequence[Any]
    ) -> Sequence[Mapping[str, float]]:
        """Numbers for each example that can be summed. A tally that is left out is zero."""

    @abstractmethod
    def measures(self) -> Mapping[str, Measure]: ...


def ratio(numerator: Array, denominator: Array, *, if_empty: float = 0.0) -> Array:
    result = np.full(np.shape(denominator), if_empty)
    np.divide(numerator, denominator, out=result, where=denominator != 0)
    return result
