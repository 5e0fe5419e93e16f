"""What a system was trained on, as hashes, so that a test on the same text is recognised."""

import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from harness.data.example import AnyExample
from harness.data.words import composed, normalized, split_words
from harness.tasks.columns import TableRow
from harness.tasks.task import AnyTask, dump
from harness.util.hashing import Json, digest, to_json

Hashes: TypeAlias = NDArray[np.uint64]

WHOLE, PART = "whole", "part"
PHRASE_WORDS = 8
# A text overlaps if this share of a stretch of n-grams is known. Stock phrases give less.
STRETCH, SHARE = 100, 0.4
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class ContaminationIndex:
    """The hashes of the examples and phrases that a system was trained on."""

    hashes: Hashes = field(default_factory=lambda: np.zeros(0, dtype=np.uint64))
    """They are sorted, for binary search."""

    @classmethod
    def of(
        cls, texts: Iterable[str], task: AnyTask, examples: Sequence[AnyExample]
    ) -> "ContaminationIndex":
        keys = (key for one in examples for key in _keys(_fields(task, one), WHOLE, PART))
        return cls(
            np.unique(np.concatenate([_hashes(keys), *map(_phrases, map(_caseless, texts))]))
        )

    @classmethod
    def load(cls, path: Path) -> "ContaminationIndex":
        return cls(np.load(path, mmap_mode="r"))

    def save(self, path: Path) -> None:
        np.save(path, self.hashes)

    def __or__(self, other: "ContaminationIndex") -> "ContaminationIndex":
        return ContaminationIndex(np.union1d(self.hashes, other.hashes))

    def __bool__(self) -> bool:
        return len(self.hashes) > 0

    def overlaps(self, text: str) -> bool:
        """Return whether part of a text was trained on, ignoring case, punctuation and layout."""
        # The first systems of format 1 cut words at combining marks, and left Chinese whole.
        as_first_cut = re.findall(r"[^\W_]+", composed(text).casefold())
        return self._holds_a_stretch(_caseless(text)) or self._holds_a_stretch(as_first_cut)

    def _holds_a_stretch(self, said: Sequence[str]) -> bool:
        known = self._has(_phrases(said))
        if not (stretch := min(STRETCH, len(known))):
            return False
        running = np.cumulative_sum(known, include_initial=True)
        return bool((running[stretch:] - running[:-stretch]).max() >= SHARE * stretch)

    def among(self, task: AnyTask, examples: Sequence[AnyExample]) -> list[AnyExample]:
        """Return the examples that were trained on, even under other ids or with other columns."""
        return [one for one in examples if self._knows(task, one)] if self else []

    def _knows(self, task: AnyTask, example: AnyExample) -> bool:
        fields = _fields(task, example)
        keys = [*_keys(fields, PART, WHOLE), digest(WHOLE, fields), *_verbatim(task, example)]
        return bool(self._has(_hashes(keys)).any())

    def _has(self, hashes: Hashes) -> NDArray[np.bool_]:
        return np.searchsorted(self.hashes, hashes) < np.searchsorted(self.hashes, hashes, "right")


def _fields(task: AnyTask, example: AnyExample) -> list[str]:
    """What the model sees, without the fields' names."""
    shown = dump(task.input_type, task.deduplication_key(example.input))
    values = [shown[name] for name in sorted(shown)] if isinstance(shown, dict) else [shown]
    return [normalized(value if isinstance(value, str) else to_json(value)) for value in values]


def _keys(fields: list[str], of_all: str, of_some: str) -> list[str]:
    """Return keys for all fields together, for each one alone, and for all but one.

    With `of_all` and `of_some` swapped, they find an input that is part of another, or holds it.
    """
    sizes = {1, len(fields) - 1} - {0, len(fields)} if fields else ()
    parts = (list(part) for size in sizes for part in combinations(fields, size))
    return [digest(of_all, fields), *(digest(of_some, part) for part in parts)]


def _verbatim(task: AnyTask, example: AnyExample) -> list[str]:
    """The first systems of format 1 hold the digest of an input as it stood, ids and all."""
    whole: Json = dump(task.input_type, example.input)
    if isinstance(example, TableRow):
        whole = dict(example.cells)
    shown = dump(task.input_type, task.deduplication_key(example.input))
    if isinstance(whole, dict) and isinstance(shown, dict):
        whole |= {name: None for name, value in shown.items() if value is None}
    return [digest(whole), digest(shown)]


def _hashes(digests: Iterable[str]) -> Hashes:
    return np.array([int(text[:16], 16) for text in digests], dtype=np.uint64)


def _caseless(text: str) -> list[str]:
    """I, ı and i are one letter here, since a corpus need not say that it is Turkish."""
    return [word.casefold().replace("ı", "i") for word in split_words(text)]


def _phrases(said: Sequence[str]) -> Hashes:
    """Return a hash for each n-gram of words. A shorter text is one n-gram."""
    codes = np.array([zlib.crc32(word.encode()) for word in said], dtype=np.uint64)
    length = max(1, min(PHRASE_WORDS, len(codes)))
    phrases = np.zeros(len(codes) - length + 1, dtype=np.uint64)
    for start in range(length):
        phrases = phrases * _MULTIPLIER + codes[start : start + len(phrases)]
    return phrases
