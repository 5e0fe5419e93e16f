"""How an adapted system was made. Its folder holds this, and so does each of its runs."""

from datetime import datetime
from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict

from harness.serial import Json

Lever: TypeAlias = Literal["model", "prompt", "data"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Point(_Record):
    step: int
    loss: float | None = None
    """The mean since the point before."""
    held_out_loss: float | None = None
    held_out_score: float | None = None


class Curve(_Record):
    points: tuple[Point, ...]
    kept: int
    """The step whose checkpoint is the result."""


class Cost(_Record):
    seconds: float
    steps: int = 0
    tokens: int = 0
    trained_parameters: int = 0
    hardware: str = ""


class Adaptation(_Record):
    name: str
    created: datetime
    parent: str
    base: str
    """The model that it goes back to, before any recipe or quantisation."""
    recipe: str
    lever: Lever
    task: str
    family: str
    """Of the tasks that get `task_settings`."""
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
    """By stage."""
    libraries: dict[str, str]
    task_settings: dict[str, Json]
    model_settings: dict[str, Json]
    files: dict[str, str]
    """Model settings whose values are paths within the system's folder."""
