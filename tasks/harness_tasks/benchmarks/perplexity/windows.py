"""Cutting a text by its bytes alone, so that every model gets the same windows."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from harness.data import word_starts

# The space goes with the word after it, as it does in tokens.
_WORD_START = re.compile(rb"(?<=\S)\s")


def cut(text: bytes, size: int) -> Iterator[tuple[int, int]]:
    """Yield the start and end of windows of at most `size` bytes, which hold every byte once."""
    start = 0
    while start < len(text):
        end = min(start + size, len(text))
        if end < len(text):
            starts = [found.start() for found in _WORD_START.finditer(text, start + 1, end + 1)]
            end = starts[-1] if starts else _character_start(text, end, -1)
        yield start, end
        start = end


def preceding(text: bytes, start: int, size: int) -> bytes:
    """Return at most `size` bytes before `start`, beginning with a whole word if possible."""
    if size >= start:
        return text[:start]
    word = _WORD_START.search(text, start - size, start)
    return text[word.start() if word else _character_start(text, start - size, +1) : start]


def word_counts(windows: Sequence[str]) -> list[int]:
    """Count the words in each window of a text. A word that was cut counts where it starts."""
    starts = np.fromiter(word_starts("".join(windows)), dtype=np.int64)
    edges = np.cumsum([0, *map(len, windows)])
    return list(map(int, np.diff(np.searchsorted(starts, edges))))


def _character_start(text: bytes, at: int, step: int) -> int:
    while text[at] & 0b1100_0000 == 0b1000_0000:
        at += step
    return at
