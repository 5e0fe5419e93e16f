"""What people are asked about a task's outputs."""

from collections.abc import Mapping
from dataclasses import dataclass

DOES_NOT_APPLY = "does not apply"


@dataclass(frozen=True)
class Question:
    id: str
    category: str
    text: str
    answers: Mapping[str, float]
    """Each with its worth, from 0 for the worst to 1. A rater can also say `DOES_NOT_APPLY`."""
