"""The schemas of what is stored: runs, adapted systems and catalogue entries."""

from harness.records.adaptation import (
    START,
    Adaptation,
    Candidate,
    Cost,
    Curve,
    Editing,
    Point,
    Search,
)
from harness.records.catalogue import ModelEntry, absolute_source, read_catalogue
from harness.records.commands import command_line
from harness.records.predictions import Predictions
from harness.records.run import FAILURES, Call, Invocation, Result, Run

__all__ = [
    "FAILURES",
    "START",
    "Adaptation",
    "Call",
    "Candidate",
    "Cost",
    "Curve",
    "Editing",
    "Invocation",
    "ModelEntry",
    "Point",
    "Predictions",
    "Result",
    "Run",
    "Search",
    "absolute_source",
    "command_line",
    "read_catalogue",
]
