"""Reading and comparing stored runs.

`differences` says where setups differ, and `obstacle` whether two runs may be compared. The
command line, studies and the leaderboard all build on those two.
"""

from harness.analysis.comparability import Obstacle, RankingKey, obstacle
from harness.analysis.comparison import Comparison, compare, corrected
from harness.analysis.confusion_matrix import Confusion, confusion
from harness.analysis.disagreement import Disagreement, disagreements
from harness.analysis.inspection import explain, export, show
from harness.analysis.listing import list_entries
from harness.analysis.matching import (
    fair_pairs,
    parent_pick,
    parent_run,
    parent_settings,
    single_changes,
    unfair_in,
)
from harness.analysis.pairing import measures_of
from harness.analysis.rater_agreement import Agreement, Answer, agreement
from harness.analysis.ratings import export_ratings, import_ratings, questions_of
from harness.analysis.run_info import RunInfo
from harness.records.labels import contrasts, labels, sides
from harness.records.setup import (
    MODELS_OWN,
    PICK,
    QUANTIZATION,
    RECIPES,
    Aspect,
    Setup,
    differences,
)

__all__ = [
    "MODELS_OWN",
    "PICK",
    "QUANTIZATION",
    "RECIPES",
    "Agreement",
    "Answer",
    "Aspect",
    "Comparison",
    "Confusion",
    "Disagreement",
    "Obstacle",
    "RankingKey",
    "RunInfo",
    "Setup",
    "agreement",
    "compare",
    "confusion",
    "contrasts",
    "corrected",
    "differences",
    "disagreements",
    "explain",
    "export",
    "export_ratings",
    "fair_pairs",
    "import_ratings",
    "labels",
    "list_entries",
    "measures_of",
    "obstacle",
    "parent_pick",
    "parent_run",
    "parent_settings",
    "questions_of",
    "show",
    "sides",
    "single_changes",
    "unfair_in",
]
