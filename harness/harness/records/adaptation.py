"""How an adapted system was made. Its folder holds this, and so does each of its runs."""

from datetime import datetime
from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict

from harness.stats.intervals import Score
from harness.stats.verdicts import Difference
from harness.util.hashing import Json, to_json

Lever: TypeAlias = Literal["model", "prompt", "data"]
START = "start"
"""The candidate that is the parent as it was."""


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Point(_Record):
    """The losses and the score at one step of training."""

    step: int
    loss: float | None = None
    """The mean training loss since the point before."""
    held_out_loss: float | None = None
    held_out_score: float | None = None


class Curve(_Record):
    """How the losses went during one stage of training."""

    points: tuple[Point, ...]
    kept: int
    """The step whose checkpoint is the result."""


class Cost(_Record):
    """What it took to make an adapted system."""

    seconds: float
    steps: int = 0
    tokens: int = 0
    trained_parameters: int = 0
    hardware: str = ""
    calls: int = 0
    """The requests to models, including those that the cache answered."""


class Editing(_Record):
    """An editor in front of a system, and the field of the input that it changes."""

    editor: str
    field: str
    settings: dict[str, Json] = {}
    files: dict[str, str] = {}
    """Settings whose values are paths within the system's folder."""


class Candidate(_Record):
    """One variant of a system that a search tried. `--set system.pick=NAME` runs it."""

    name: str
    origin: str = ""
    parents: tuple[str, ...] = ()
    task_settings: dict[str, Json] = {}
    editing: Editing | None = None
    searched: dict[str, float] = {}
    """Its scores on the examples that the search saw, which overrate it."""
    on_front: bool = False
    held_out: dict[str, Score] = {}
    held_out_tokens: int = 0

    @property
    def description(self) -> str:
        """The candidate's settings, or else how it was made."""
        settings = (f"{key}={to_json(value)}" for key, value in self.task_settings.items())
        return " ".join(settings) or self.origin


class Search(_Record):
    """The candidates that a search tried, and how the best did on held-out examples."""

    objectives: tuple[str, ...]
    search_examples: int
    held_out_examples: int
    candidates: tuple[Candidate, ...]
    best: str
    """The candidate that was chosen before any held-out example was seen."""
    gain: dict[str, Difference]
    """The best minus the start, on the held-out examples."""
    kept: str
    """The best, or the start if the best did not beat it."""
    held_out_but_trained_on: int = 0
    may_quote_data: bool = True
    """Whether its candidates' settings can hold words of the examples, which are not published."""

    def summary(self) -> str:
        """Return a few sentences that say what the search gained and what it kept."""
        if self.best == START:
            return "Nothing beat the starting point in the search, so it is kept."
        gains = "; ".join(f"{name} {_told(found)}" for name, found in self.gain.items())
        told = f"On {self.held_out_examples:,} held-out examples, '{self.best}' changes {gains}."
        if known := self.held_out_but_trained_on:
            told += f" The parent was adapted on {known:,} of them, so new data may differ."
        if self.kept == START:
            return f"{told} That does not beat the starting point, which is kept."
        return told


class Adaptation(_Record):
    """How an adapted system was made: its parent, recipe, settings, data and cost."""

    name: str
    created: datetime
    parent: str
    base: str
    """The model that it goes back to, before any recipe or quantisation."""
    recipe: str
    lever: Lever
    task: str
    family: str
    """The family of tasks on which `task_settings` apply."""
    asked: dict[str, Json]
    """The command's `task`, `split` and `settings`, in the user's words."""
    settings: dict[str, Json]
    """The recipe's options."""
    data: str
    """A digest of what it learnt from."""
    identity: dict[str, Json]
    counts: dict[str, int]
    cost: Cost
    curves: dict[str, Curve]
    """The training curve of each stage."""
    libraries: dict[str, str]
    task_settings: dict[str, Json]
    model_settings: dict[str, Json]
    files: dict[str, str]
    """Model settings whose values are paths within the system's folder."""
    data_settings: dict[str, Json] = {}
    """The user's settings that chose the task's data."""
    editings: tuple[Editing, ...] = ()
    """The parent's editors, in the order in which an input passes them."""
    search: Search | None = None
    training_data: str | None = None
    """A digest of the task's training examples as they were then, if it learnt from any."""

    def task_settings_for(self, pick: str | None) -> dict[str, Json]:
        """Return its task settings with those of one candidate, by default the one that it kept."""
        if not (search := self.search):
            return dict(self.task_settings)
        name = pick or search.kept
        picked = (one.task_settings for one in search.candidates if one.name == name)
        return self.task_settings | next(picked, {})


def _told(found: Difference) -> str:
    span = "" if found.low is None else f"{found.low:+.4f} to {found.high:+.4f}, "
    return f"by {found.difference:+.4f} ({span}{found.verdict})"
