"""Scores from papers and talks. They have no examples, so they get no interval and no rank."""

import csv
from dataclasses import dataclass
from functools import cache
from importlib.resources import files


@dataclass(frozen=True)
class Published:
    task: str
    language: str
    split: str
    system: str
    setting: str
    scores: dict[str, float]
    source: str
    note: str


@cache
def published() -> dict[str, list[Published]]:
    """The published figures of each task."""
    by_task: dict[str, list[Published]] = {}
    lines = files(__package__).joinpath("published.csv").read_text("utf-8").splitlines()
    for row in csv.DictReader(lines):
        pairs = (score.split("=") for score in row.pop("scores").split())
        figure = Published(scores={name: float(value) for name, value in pairs}, **row)
        by_task.setdefault(figure.task, []).append(figure)
    return by_task
