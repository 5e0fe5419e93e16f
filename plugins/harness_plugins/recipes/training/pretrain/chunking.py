"""A dialogue in pieces that fit the context, each of which starts with a speaker."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache

from harness_plugins.recipes.training.pretrain.augmentation import Line


class Chunker:
    """Cuts a dialogue between turns where it can, and otherwise between space-separated words."""

    def __init__(self, count_tokens: Callable[[str], int], limit: int) -> None:
        self._limit = limit
        # Words repeat, so counting each once is far quicker than counting each turn. The letter
        # keeps a tokenizer from treating it as the start of a text.
        letter = count_tokens("a")
        self._count = cache(lambda text: count_tokens(f"a{text}") - letter)

    def pieces(self, lines: Iterable[Line]) -> Iterator[str]:
        piece: list[str] = []
        used = 0
        for text, tokens in (part for line in lines for part in self._parts(line)):
            if piece and used + tokens > self._limit:
                yield "\n".join(piece)
                piece, used = [], 0
            piece.append(text)
            used += tokens
        if piece:
            yield "\n".join(piece)

    def _parts(self, line: Line) -> Iterator[tuple[str, int]]:
        """A turn that is too long for any piece continues under its label."""
        start = self._count(f"\n{line.label}")
        words, used = [line.label], start
        for word in self._words(line.text.split(), self._limit - start):
            tokens = self._count(f" {word}")
            if len(words) > 1 and used + tokens > self._limit:
                yield " ".join(words), used
                words, used = [line.label], start
            words.append(word)
            used += tokens
        yield " ".join(words), used

    def _words(self, words: Iterable[str], room: int) -> Iterator[str]:
        """Halve words until they fit, since some scripts have no spaces."""
        for word in words:
            if (middle := len(word) // 2) and self._count(f" {word}") > room:
                yield from self._words([word[:middle], word[middle:]], room)
            else:
                yield word
