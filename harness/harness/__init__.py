"""Vernacular Harness. These names are the public API, for notebooks and for plugins."""

from harness.adaptation import START, Adaptation, Candidate, Cost, Curve, Editing, Point, Search
from harness.adapting import adapt, prepare
from harness.answers import (
    REASONING_END,
    REASONING_MARKUPS,
    REASONING_START,
    ReasoningMarkup,
    after_reasoning,
    answer_and_rest,
)
from harness.backend import Backend, Footprint
from harness.benchmark import Attempt
from harness.catalogue import ModelEntry, absolute_source, read_catalogue
from harness.comparison import Comparison, compare, corrected
from harness.conformance import check_backend
from harness.confusions import Confusion, confusion
from harness.credentials import hidden
from harness.datasets import DataSet
from harness.disagreement import Disagreement, disagreements
from harness.documents import read_documents, read_transcripts
from harness.editor import Edited, Editor
from harness.errors import UserError, first_problem, not_installed, some_of, unknown
from harness.evaluation import run, run_all, score
from harness.examples import EDITED, PROBABILITIES, AnyExample, Example, Prediction, unedited
from harness.exchange import export_run, export_runs
from harness.explanation import Explanation, Piece
from harness.failures import FAILURES
from harness.folders import cache_folder, user_path
from harness.hooks import Entry, hookimpl
from harness.importing import Imported, import_runs
from harness.inspection import explain, export, show
from harness.listing import list_entries
from harness.meter import OverBudgetError, metering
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
from harness.models import ask, open_backend, open_model
from harness.options import OPERATIONAL, Arguments, Options, UserPath, single_settings
from harness.pairing import measures_of
from harness.processes import is_main_process, process_count
from harness.questions import DOES_NOT_APPLY, Question
from harness.rating import export_ratings, import_ratings, questions_of
from harness.recipe import Job, Memory, Outcome, Recipe, TrainingText
from harness.record import Call, Invocation, Result, Run
from harness.registry import known_models, plugins
from harness.requests import (
    ENTAILMENT,
    FILTERED,
    Classify,
    Exchange,
    Generate,
    LogProbability,
    Reply,
    Request,
)
from harness.respondent import Respondent
from harness.serial import Json, digest
from harness.spreadsheets import as_csv
from harness.statistics import Difference, GroupTotals, Score, contrast, estimate, holm
from harness.store import Store
from harness.store.ratings import Rating, rater_named, read_ratings, save_ratings
from harness.studies import Study, plan_study, study
from harness.system import System
from harness.tagging import Labels, Tag, Tagging, TagSteps
from harness.task import AnyTask, Handles, Steps, Task, Toolkit
from harness.teaching import Lesson, examples_digest, hold_out, lessons
from harness.textfiles import (
    files_by_stem,
    read_cached,
    read_json,
    read_json_lines,
    read_text,
    read_toml,
    write_cached,
    write_new,
    write_note,
)
from harness.tryout import Tried, Tryout
from harness.watching import Advance, progress
from harness.words import (
    composed,
    folded,
    has_dotless_i,
    lowered,
    normalized,
    plain_number,
    split_words,
    word_starts,
)

# Not in `__all__`, so that `from harness import *` leaves the built-in `list` alone.
list = list_entries

__all__ = [
    "DOES_NOT_APPLY",
    "EDITED",
    "ENTAILMENT",
    "FAILURES",
    "FILTERED",
    "OPERATIONAL",
    "PROBABILITIES",
    "REASONING_END",
    "REASONING_MARKUPS",
    "REASONING_START",
    "START",
    "Adaptation",
    "Advance",
    "AnyExample",
    "AnyTask",
    "Arguments",
    "Array",
    "Attempt",
    "Backend",
    "Call",
    "Candidate",
    "Classify",
    "Comparison",
    "Confusion",
    "Cost",
    "Curve",
    "DataSet",
    "Difference",
    "Disagreement",
    "Edited",
    "Editing",
    "Editor",
    "Entry",
    "Example",
    "Exchange",
    "Explanation",
    "Footprint",
    "Generate",
    "GroupTotals",
    "Handles",
    "Imported",
    "Invocation",
    "Job",
    "Json",
    "Labels",
    "Lesson",
    "LogProbability",
    "Measure",
    "Memory",
    "Metric",
    "ModelEntry",
    "Options",
    "Outcome",
    "OverBudgetError",
    "PartlyTallied",
    "Piece",
    "Point",
    "Prediction",
    "Question",
    "Rating",
    "ReasoningMarkup",
    "Recipe",
    "Reply",
    "Request",
    "Respondent",
    "Result",
    "Run",
    "Score",
    "Search",
    "Similarity",
    "SimilarityMetric",
    "Steps",
    "Store",
    "Study",
    "System",
    "Tag",
    "TagSteps",
    "Tagging",
    "Task",
    "Toolkit",
    "Totals",
    "TrainingText",
    "Tried",
    "Tryout",
    "UserError",
    "UserPath",
    "absolute_source",
    "adapt",
    "after_reasoning",
    "answer_and_rest",
    "as_csv",
    "ask",
    "cache_folder",
    "check_backend",
    "compare",
    "composed",
    "confusion",
    "contrast",
    "corrected",
    "digest",
    "disagreements",
    "estimate",
    "examples_digest",
    "explain",
    "export",
    "export_ratings",
    "export_run",
    "export_runs",
    "files_by_stem",
    "first_problem",
    "folded",
    "has_dotless_i",
    "hidden",
    "hold_out",
    "holm",
    "hookimpl",
    "import_ratings",
    "import_runs",
    "is_main_process",
    "known_models",
    "lessons",
    "lowered",
    "mean_of",
    "measures_of",
    "metering",
    "normalized",
    "not_installed",
    "open_backend",
    "open_model",
    "plain_number",
    "plan_study",
    "plugins",
    "prepare",
    "process_count",
    "progress",
    "questions_of",
    "rater_named",
    "ratio",
    "read_cached",
    "read_catalogue",
    "read_documents",
    "read_json",
    "read_json_lines",
    "read_ratings",
    "read_text",
    "read_toml",
    "read_transcripts",
    "run",
    "run_all",
    "save_ratings",
    "score",
    "show",
    "single_settings",
    "some_of",
    "split_words",
    "study",
    "unedited",
    "unknown",
    "user_path",
    "word_starts",
    "write_cached",
    "write_new",
    "write_note",
]
