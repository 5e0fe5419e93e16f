"""The capabilities of tasks that are about running text, and not about prompts and answers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable


@runtime_checkable
class Pretrainable(Protocol):
    """A task that has a corpus for continued pretraining."""

    def training_corpus(self) -> str | Path | None:
        """Return the name or path of the transcripts that `pretrain` reads by default."""


@runtime_checkable
class ScoresDocuments(Protocol):
    """A task that scores the likelihood of whole documents."""

    def running_texts(self) -> Sequence[str]:
        """Return the documents. A system that was trained on one of them is not ranked."""
