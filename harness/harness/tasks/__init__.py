"""What a task implements."""

from harness.tasks.explanation import Explanation, Piece
from harness.tasks.rubric import DOES_NOT_APPLY, Question
from harness.tasks.system import System
from harness.tasks.tagging import Labels, Tag, Tagging, TagSteps
from harness.tasks.task import AnyTask, Handles, Task, Toolkit
from harness.tasks.training_data import examples_digest, hold_out, training_pairs

__all__ = [
    "DOES_NOT_APPLY",
    "AnyTask",
    "Explanation",
    "Handles",
    "Labels",
    "Piece",
    "Question",
    "System",
    "Tag",
    "TagSteps",
    "Tagging",
    "Task",
    "Toolkit",
    "examples_digest",
    "hold_out",
    "training_pairs",
]
