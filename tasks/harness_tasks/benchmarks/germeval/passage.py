"""Text as a prompt shows it: words, each of which leads back to a token."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from harness.data import composed
from harness_tasks.benchmarks.germeval.annotations import Position, Sentence


class Passage:
    def __init__(self, sentence: Sentence, length: int = 1) -> None:
        """Take `length` sentences, starting with this one."""
        self.words: list[str] = []
        self.positions: list[Position] = []
        for number, tokens in islice(sentence.window.items(), length):
            for index, token in enumerate(tokens):
                # A token can hold a space, or nothing else.
                for word in composed(token).split():
                    self.words.append(word)
                    self.positions.append(Position(number, index))
        # A closing colon would invite the model to go on with the speech.
        if self.words[-1:] == [":"]:
            self.words[-1] = "."
        self.text = " ".join(self.words)
        occurrences = defaultdict(list)
        for index, word in enumerate(self.words):
            occurrences[word].append(index)
        self.occurrences = dict(occurrences)

    def indices(self, span: Iterable[Position]) -> list[int]:
        wanted = set(span)
        return [index for index, position in enumerate(self.positions) if position in wanted]

    def words_of(self, span: Iterable[Position]) -> list[str]:
        return [self.words[index] for index in self.indices(span)]

    def span(self, indices: Iterable[int]) -> frozenset[Position]:
        return frozenset(self.positions[index] for index in indices)


def is_punctuation(word: str) -> bool:
    return not any(character.isalnum() for character in word)
