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
    text: str
    counts: Mapping[str, int] = field(default_factory=dict)
    calls: Mapping[Call, Reply] = field(default_factory=dict)
    """What a model was asked for it."""


class Editor(ABC):
    """A recipe puts one in front of a system. Creating it loads nothing large."""

    Options: ClassVar[type[options.Options]] = options.Options
    calls_per_text: ClassVar[int] = 0
    libraries: tuple[str, ...] = ()

    def __init__(self, options: options.Options, model: ModelClient | None) -> None:
        """`model` is the one behind it, if that can be prompted."""
        self.options = options

    def identity(self) -> dict[str, Json]:
        """What decides its edits, besides the settings that are not paths."""
        return {}

    @abstractmethod
    def edit(self, texts: Sequence[str]) -> Sequence[Edited]: ...
