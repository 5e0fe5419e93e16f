"""Which checkpoints a training has finished, and which of them to keep."""

import shutil
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel

from harness import Curve, Point
from harness.util import write_atomically

FILE = "journal.json"
# Little is held out, so an earlier checkpoint can be a little better by chance.
MARGIN = 0.02


class CheckpointLog(BaseModel):
    """The finished checkpoints with their losses. One that a kill interrupted is not listed."""

    format: Literal[1] = 1
    points: list[Point] = []
    seconds: float = 0.0
    trained_parameters: int = 0

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / FILE
        return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()

    @property
    def step(self) -> int:
        return self.points[-1].step if self.points else 0

    @property
    def best(self) -> Point:
        return max(
            (point for point in self.points if point.step), key=quality, default=self.points[0]
        )

    @property
    def curve(self) -> Curve:
        """The training curve. It keeps the last checkpoint, unless another is clearly better."""
        kept = self.best if _is_clearly_better(self.best, self.points[-1]) else self.points[-1]
        return Curve(points=tuple(self.points), kept=kept.step)

    def write(self, folder: Path) -> None:
        """Save the log, and delete all checkpoints but the best and the last."""
        write_atomically(folder / FILE, self.model_dump_json())
        needed = {checkpoint_in(folder, step) for step in (self.step, self.best.step)}
        for checkpoint in set(folder.glob("checkpoint-*")) - needed:
            shutil.rmtree(checkpoint)


def checkpoint_in(folder: Path, step: int) -> Path:
    return folder / f"checkpoint-{step}"


def quality(point: Point) -> tuple[float, float, int]:
    """A sort key for checkpoints: by held-out score, then held-out loss, then step."""
    return point.held_out_score or 0, -(point.held_out_loss or 0), point.step


def _is_clearly_better(a: Point, b: Point) -> bool:
    if a.held_out_score or b.held_out_score:
        return (a.held_out_score or 0) > (b.held_out_score or 0) + MARGIN
    return (a.held_out_loss or 0) < (b.held_out_loss or 0) * (1 - MARGIN)
