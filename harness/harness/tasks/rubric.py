"""What people are asked about a task's outputs."""

from collections.abc import Mapping
from dataclasses import dataclass

DOES_NOT_APPLY = "does not apply"
"""The answer that a rater can give to any question. It does not count towards the mean."""


@dataclass(frozen=True)
class Question:
    """A question that `harness rate` asks about an output. Means are given for each `category`."""

    id: str
    category: str
    text: str
    answers: Mapping[str, float]
    """The possible answers, each with its value from 0 for the worst to 1 for the best."""
