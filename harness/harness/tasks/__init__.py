"""The class that a task extends, and the capabilities that a task can have."""

from harness.tasks.columns import TableRow
from harness.tasks.explanation import Explanation, Piece
from harness.tasks.files import FromFiles, NativeFiles, ReadsOutputColumn
from harness.tasks.info import TaskInfo
from harness.tasks.rubric import DOES_NOT_APPLY, Question
from harness.tasks.running_text import Pretrainable, ScoresDocuments
from harness.tasks.searching import Handles, Searchable, handles_of
from harness.tasks.system import BackendSystem, System
from harness.tasks.tagging import Labels, Taggable, Tagging, TagSteps, tagging_of
from harness.tasks.task import AnyTask, Task, Toolkit
from harness.tasks.training import (
    FewShot,
    Trainable,
    TrainingHooks,
    for_training,
    trained_settings,
    training_examples,
)
from harness.tasks.training_data import examples_digest, hold_out, training_pairs

__all__ = [
    "DOES_NOT_APPLY",
    "AnyTask",
    "BackendSystem",
    "Explanation",
    "FewShot",
    "FromFiles",
    "Handles",
    "Labels",
    "NativeFiles",
    "Piece",
    "Pretrainable",
    "Question",
    "ReadsOutputColumn",
    "ScoresDocuments",
    "Searchable",
    "System",
    "TableRow",
    "TagSteps",
    "Taggable",
    "Tagging",
    "Task",
    "TaskInfo",
    "Toolkit",
    "Trainable",
    "TrainingHooks",
    "examples_digest",
    "for_training",
    "handles_of",
    "hold_out",
    "tagging_of",
    "trained_settings",
    "training_examples",
    "training_pairs",
]
