"""Making runs."""

from harness.evaluation.api import run, run_all, score
from harness.evaluation.importing import Imported, import_runs

__all__ = ["Imported", "import_runs", "run", "run_all", "score"]
