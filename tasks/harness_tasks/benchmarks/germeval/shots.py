"""Few-shot examples: the same for every sentence, unless one would give its answer away."""

from collections.abc import Iterable, Sequence
from itertools import islice

from harness import UserError
from harness.util import digest
from harness_tasks.benchmarks.germeval.annotations import CUE, Sentence
from harness_tasks.benchmarks.germeval.data import SentenceExample

# Short examples keep the prompt affordable, and the very shortest are mere greetings.
SENTENCE_TOKENS = range(6, 21)
WINDOW_TOKENS = range(41)


class Shots:
    def __init__(self, training: Sequence[SentenceExample], count: int, seed: int) -> None:
        self._count = count
        # A digest shuffles alike in every version of Python.
        ordered = sorted(
            training, key=lambda example: (_is_awkward(example), digest(seed, example.id))
        )
        self._with_cues = [example for example in ordered if example.gold]
        self._without_cues = [example for example in ordered if not example.gold]
        self._with_roles = [e for e in self._with_cues if e.gold[0].keys() != {CUE}]

    def for_cues(self, sentence: Sentence) -> list[SentenceExample]:
        """Return examples that alternate between sentences with and without cues."""
        with_cues = self._take(self._with_cues, (self._count + 1) // 2, sentence)
        without = self._take(self._without_cues, self._count // 2, sentence)
        return [(without if turn % 2 else with_cues)[turn // 2] for turn in range(self._count)]

    def for_roles(self, sentence: Sentence) -> list[SentenceExample]:
        """Return examples whose first cue has roles."""
        return self._take(self._with_roles, self._count, sentence)

    def usual(self) -> list[SentenceExample]:
        """Return the examples that both stages show, unless one is from the scored speech."""
        count = self._count
        for_cues = [*self._with_cues[: (count + 1) // 2], *self._without_cues[: count // 2]]
        return for_cues + self._with_roles[:count]

    def _take(
        self, pool: Iterable[SentenceExample], count: int, sentence: Sentence
    ) -> list[SentenceExample]:
        unrelated = (
            example
            for example in pool
            if example.input.speech != sentence.speech and example.input.tokens != sentence.tokens
        )
        if len(taken := list(islice(unrelated, count))) < count:
            raise UserError(f"The training speeches have too few examples for shots={self._count}.")
        return taken


def _is_awkward(example: SentenceExample) -> bool:
    window = example.input.window
    positions = (position for spans in example.gold for span in spans.values() for position in span)
    return (
        len(example.input.tokens) not in SENTENCE_TOKENS
        or sum(map(len, window.values())) not in WINDOW_TOKENS
        or any(position.sentence not in window for position in positions)
    )
