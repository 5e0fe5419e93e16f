"""Vernacular Harness. These are the names that most notebooks and plugins need.

The other public names are in the packages, such as `harness.data` and `harness.stats`.
"""

from harness.analysis import Comparison, compare, confusion, explain, export, list_entries, show
from harness.backends import (
    Backend,
    Classify,
    Exchange,
    Footprint,
    Generate,
    LogProbability,
    Reply,
    Request,
    Steps,
    Tag,
    metering,
)
from harness.data import Example, Prediction, folded, read_json_lines, split_words
from harness.evaluation import Imported, import_runs, run, run_all, score
from harness.metrics import Measure, Metric, PartlyTallied, mean_of, ratio
from harness.models import Edited, Editor, ask, open_backend, open_model
from harness.options import Options
from harness.recipes import Job, Memory, Outcome, Recipe, Tryout, adapt, prepare
from harness.records import (
    Adaptation,
    Candidate,
    Cost,
    Curve,
    Editing,
    ModelEntry,
    Point,
    Result,
    Run,
    Search,
)
from harness.registry import Entry, hookimpl, plugins
from harness.stats import Difference, Score
from harness.store import Store, export_run, export_runs
from harness.studies import Study, plan_study, study
from harness.tasks import Explanation, Handles, Question, System, Tagging, Task, Toolkit
from harness.testing import check_backend
from harness.util import UserError, unknown

# Not in `__all__`, so that `from harness import *` leaves the built-in `list` alone.
list = list_entries

__all__ = [
    "Adaptation",
    "Backend",
    "Candidate",
    "Classify",
    "Comparison",
    "Cost",
    "Curve",
    "Difference",
    "Edited",
    "Editing",
    "Editor",
    "Entry",
    "Example",
    "Exchange",
    "Explanation",
    "Footprint",
    "Generate",
    "Handles",
    "Imported",
    "Job",
    "LogProbability",
    "Measure",
    "Memory",
    "Metric",
    "ModelEntry",
    "Options",
    "Outcome",
    "PartlyTallied",
    "Point",
    "Prediction",
    "Question",
    "Recipe",
    "Reply",
    "Request",
    "Result",
    "Run",
    "Score",
    "Search",
    "Steps",
    "Store",
    "Study",
    "System",
    "Tag",
    "Tagging",
    "Task",
    "Toolkit",
    "Tryout",
    "UserError",
    "adapt",
    "ask",
    "check_backend",
    "compare",
    "confusion",
    "explain",
    "export",
    "export_run",
    "export_runs",
    "folded",
    "hookimpl",
    "import_runs",
    "mean_of",
    "metering",
    "open_backend",
    "open_model",
    "plan_study",
    "plugins",
    "prepare",
    "ratio",
    "read_json_lines",
    "run",
    "run_all",
    "score",
    "show",
    "split_words",
    "study",
    "unknown",
]
