"""Vernacular Harness. These names are the public API, for notebooks and for plugins."""

from harness.answers import REASONING_START, after_reasoning
from harness.backend import Backend
from harness.catalogue import ModelEntry, read_catalogue
from harness.comparison import Comparison, compare
from harness.datasets import DataSet
from harness.errors import UserError, first_problem, some_of, unknown
from harness.evaluation import run, run_all, score
from harness.folders import cache_folder, user_path
from harness.hooks import Entry, hookimpl
from harness.inspection import explain, export, show
from harness.listing import list_entries
from harness.metric import Array, Measure, Metric, Totals, ratio
from harness.options import Options
from harness.record import Call, Result, Run
from harness.registry import plugins
from harness.requests import Exchange, Generate, LogProbability, Reply, Request
from harness.serial import Json, digest
from harness.statistics import Difference, Score
from harness.system import System
from harness.task import AnyTask, Example, Explanation, Fits, Piece, Prediction, Steps, Task
from harness.textfiles import read_json

# Not in `__all__`, so that `from harness import *` leaves the built-in `list` alone.
list = list_entries

__all__ = [
    "REASONING_START",
    "AnyTask",
    "Array",
    "Backend",
    "Call",
    "Comparison",
    "DataSet",
    "Difference",
    "Entry",
    "Example",
    "Exchange",
    "Explanation",
    "Fits",
    "Generate",
    "Json",
    "LogProbability",
    "Measure",
    "Metric",
    "ModelEntry",
    "Options",
    "Piece",
    "Prediction",
    "Reply",
    "Request",
    "Result",
    "Run",
    "Score",
    "Steps",
    "System",
    "Task",
    "Totals",
    "UserError",
    "after_reasoning",
    "cache_folder",
    "compare",
    "digest",
    "explain",
    "export",
    "first_problem",
    "hookimpl",
    "plugins",
    "ratio",
    "read_catalogue",
    "read_json",
    "run",
    "run_all",
    "score",
    "show",
    "some_of",
    "unknown",
    "user_path",
]
