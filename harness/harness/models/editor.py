"""A step that changes one text of each input before a frozen system sees it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from harness import options
from harness.backends.requests import Reply
from harness.models.client import ModelClient
from harness.records.run import Call
from harness.util.hashing import Json


@dataclass(frozen=True)
class Edited:
    """A text after an editor has changed it."""

    text: str
    counts: Mapping[str, int] = field(default_factory=dict)
    """Counts to add to the example's prediction."""
    calls: Mapping[Call, Reply] = field(default_factory=dict)
    """The requests that the editor sent to a model for this text, with their replies."""


class Editor(ABC):
    """A step that changes one text of each input before the system sees it.

    A search puts an editor in front of a frozen system. Creating one must not load anything large.
    """

    Options: ClassVar[type[options.Options]] = options.Options
    calls_per_text: ClassVar[int] = 0
    """How many requests it sends to models for each text. A search plans its budget by this."""
    libraries: tuple[str, ...] = ()
    """The installed packages whose versions a run records."""

    def __init__(self, options: options.Options, model: ModelClient | None) -> None:
        """`model` is the system that gets the edited texts, or None if that cannot be prompted."""
        self.options = options

    def identity(self) -> dict[str, Json]:
        """Return what decides the edits besides the options, such as the content of its files."""
        return {}

    @abstractmethod
    def edit(self, texts: Sequence[str]) -> Sequence[Edited]:
        """Return the edited form of each text, in the same order."""
