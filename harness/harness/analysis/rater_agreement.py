"""How far raters agree."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

import numpy as np

from harness.store.ratings import Rating


class Answer(NamedTuple):
    """A rater's answer, with its question's category and what the answer is worth."""

    rating: Rating
    category: str
    worth: float | None
    """None if the question does not apply."""


class Agreement(NamedTuple):
    """How far raters agree in one category of questions."""

    category: str
    answers: int
    """How many questions about an output were answered by several raters."""
    same: float
    """The share of pairs of their answers that are the same."""
    alpha: float | None


def agreement(answers: Iterable[Answer], categories: Iterable[str]) -> list[Agreement]:
    """Return the agreement in each category in which several raters answered the same question."""
    units: dict[str, dict[object, list[Answer]]] = defaultdict(lambda: defaultdict(list))
    for answer in answers:
        rating = answer.rating
        units[answer.category][rating.run, rating.example, rating.question].append(answer)
    found = []
    for category in categories:
        if shared := [unit for unit in units[category].values() if len(unit) > 1]:
            pairs = (pair for unit in shared for pair in combinations(unit, 2))
            same = fmean(a.rating.answer == b.rating.answer for a, b in pairs)
            worths = [[a.worth for a in unit if a.worth is not None] for unit in shared]
            found.append(Agreement(category, len(shared), same, krippendorffs_alpha(worths)))
    return found


def krippendorffs_alpha(units: Sequence[Sequence[float]]) -> float | None:
    """Alpha for interval data. None if all answers are the same, or none can be paired."""
    paired = [unit for unit in units if len(unit) > 1]
    values = np.array([value for unit in paired for value in unit])
    if not paired or not values.var():
        return None
    within = sum(len(unit) * _variance(unit) for unit in paired) / len(values)
    return float(1 - within / values.var(ddof=1))


def _variance(values: Sequence[float]) -> float:
    mean = fmean(values)
    return sum((value - mean) ** 2 for value in values) / (len(values) - 1)
