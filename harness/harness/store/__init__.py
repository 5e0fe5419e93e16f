"""The results folder: runs, adapted systems, ratings and the database."""

from harness.store.catalogue import known_models
from harness.store.ratings import Rating, rater_named, read_ratings, save_ratings
from harness.store.store import Store
from harness.store.transfer import export_run, export_runs

__all__ = [
    "Rating",
    "Store",
    "export_run",
    "export_runs",
    "known_models",
    "rater_named",
    "read_ratings",
    "save_ratings",
]
