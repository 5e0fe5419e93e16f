"""Making runs: by running a model, by scoring its predictions, or by importing results."""

from harness.evaluation.api import run, run_all, score
from harness.evaluation.drift import Drift, Today, settings_for
from harness.evaluation.importing import Imported, import_runs

__all__ = ["Drift", "Imported", "Today", "import_runs", "run", "run_all", "score", "settings_for"]
