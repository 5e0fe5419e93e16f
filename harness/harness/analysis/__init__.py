"""Reading and comparing stored runs."""

from harness.analysis.comparison import Comparison, compare, corrected
from harness.analysis.confusion_matrix import Confusion, confusion
from harness.analysis.disagreement import Disagreement, disagreements
from harness.analysis.inspection import explain, export, show
from harness.analysis.listing import list_entries
from harness.analysis.pairing import measures_of
from harness.analysis.ratings import questions_of

__all__ = [
    "Comparison",
    "Confusion",
    "Disagreement",
    "compare",
    "confusion",
    "corrected",
    "disagreements",
    "explain",
    "export",
    "list_entries",
    "measures_of",
    "questions_of",
    "show",
]
