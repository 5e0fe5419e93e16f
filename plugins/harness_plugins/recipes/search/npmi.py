"""How much a word says about a label: their normalised pointwise mutual information."""

import math
from collections import Counter
from collections.abc import Sequence

from harness import split_words

FEWEST_TEXTS = 3
# Added to each count, so that a rare word does not get the highest score.
SMOOTHING = 1


def words_in(text: str) -> list[str]:
    """The distinct words of a text."""
    return list(dict.fromkeys(split_words(text)))


def npmi_by_word(texts: Sequence[str], labels: Sequence[str]) -> dict[str, dict[str, float]]:
    """Each word's NPMI with each label: from -1 (never together) to 1 (always and only)."""
    together = Counter(
        (word, label) for text, label in zip(texts, labels, strict=True) for word in words_in(text)
    )
    with_word: Counter[str] = Counter()
    for (word, _), count in together.items():
        with_word[word] += count
    shares = {label: count / len(labels) for label, count in Counter(labels).items()}

    def npmi(word: str, label: str) -> float:
        given_word = (together[word, label] + SMOOTHING * shares[label]) / (
            with_word[word] + SMOOTHING
        )
        joint = given_word * with_word[word] / (len(texts) + 1)
        return math.log(given_word / shares[label]) / -math.log(joint)

    common = (word for word, count in with_word.items() if count >= FEWEST_TEXTS)
    return {word: {label: npmi(word, label) for label in shares} for word in common}
