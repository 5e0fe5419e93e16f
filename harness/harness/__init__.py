"""Vernacular Harness. These names are the public API, for notebooks and for plugins."""

from harness.answers import REASONING_END, REASONING_START, after_reasoning
from harness.backend import Backend
from harness.benchmark import Attempt
from harness.catalogue import ModelEntry, read_catalogue
from harness.comparison import Comparison, compare
from harness.conformance import check_backend
from harness.datasets import DataSet
from harness.errors import UserError, first_problem, not_installed, some_of, unknown
from harness.evaluation import run, run_all, score
from harness.examples import AnyExample, Example, Prediction
from harness.explanation import Explanation, Piece
from harness.folders import cache_folder, user_path
from harness.hooks import Entry, hookimpl
from harness.importing import Imported, import_runs
from harness.inspection import explain, export, show
from harness.listing import list_entries
from harness.metric import (
    Array,
    Measure,
    Metric,
    PartlyTallied,
    Similarity,
    SimilarityMetric,
    Totals,
    mean_of,
    ratio,
)
from harness.models import ask, open_backend
from harness.options import Arguments, Options, UserPath, single_settings
from harness.record import Call, Result, Run
from harness.registry import plugins
from harness.requests import Exchange, Generate, LogProbability, Reply, Request
from harness.serial import Json, digest
from harness.statistics import Difference, Score
from harness.system import System
from harness.task import AnyTask, Steps, Task, Toolkit
from harness.textfiles import files_by_stem, read_json, read_json_lines, read_text, read_toml
from harness.watching import progress

# Not in `__all__`, so that `from harness import *` leaves the built-in `list` alone.
list = list_entries

__all__ = [
    "REASONING_END",
    "REASONING_START",
    "AnyExample",
    "AnyTask",
    "Arguments",
    "Array",
    "Attempt",
    "Backend",
    "Call",
    "Comparison",
    "DataSet",
    "Difference",
    "Entry",
    "Example",
    "Exchange",
    "Explanation",
    "Generate",
    "Imported",
    "Json",
    "LogProbability",
    "Measure",
    "Metric",
    "ModelEntry",
    "Options",
    "PartlyTallied",
    "Piece",
    "Prediction",
    "Reply",
    "Request",
    "Result",
    "Run",
    "Score",
    "Similarity",
    "SimilarityMetric",
    "Steps",
    "System",
    "Task",
    "Toolkit",
    "Totals",
    "UserError",
    "UserPath",
    "after_reasoning",
    "ask",
    "cache_folder",
    "check_backend",
    "compare",
    "digest",
    "explain",
    "export",
    "files_by_stem",
    "first_problem",
    "hookimpl",
    "import_runs",
    "mean_of",
    "not_installed",
    "open_backend",
    "plugins",
    "progress",
    "ratio",
    "read_catalogue",
    "read_json",
    "read_json_lines",
    "read_text",
    "read_toml",
    "run",
    "run_all",
    "score",
    "show",
    "single_settings",
    "some_of",
    "unknown",
    "user_path",
]
