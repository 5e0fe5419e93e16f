"""ROUGE-1, 2 and L, with words that keep their accents.

The values are those of the rouge-score package when it is given `words` as its tokenizer.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from rapidfuzz.distance import LCSseq

from harness import AnyExample, Measure, Metric, Prediction, mean_of

KINDS = ("rouge1", "rouge2", "rougeL")


class Rouge(Metric):
    def tally(
        self, examples: Sequence[AnyExample], predictions: Sequence[Prediction[str]]
    ) -> list[dict[str, float]]:
        return [
            {"examples": 1} | best_scores(prediction.output, example.references)
            for example, prediction in zip(examples, predictions, strict=True)
        ]

    def measures(self) -> dict[str, Measure]:
        return {kind: mean_of(kind) for kind in KINDS}


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFC", text).lower())


def best_scores(output: str, references: Sequence[str]) -> dict[str, float]:
    """Each kind's F against the reference that suits it best."""
    given = words(output)
    by_reference = [_scores(given, words(reference)) for reference in references]
    return {kind: max(scores[kind] for scores in by_reference) for kind in KINDS}


def _scores(a: list[str], b: list[str]) -> dict[str, float]:
    return {
        "rouge1": _overlap(Counter(a), Counter(b)),
        "rouge2": _overlap(Counter(pairwise(a)), Counter(pairwise(b))),
        "rougeL": _f(LCSseq.similarity(a, b), len(a) + len(b)),
    }


def _overlap(a: Counter[object], b: Counter[object]) -> float:
    return _f((a & b).total(), a.total() + b.total())


def _f(shared: int, both: int) -> float:
    return 2 * shared / both if shared else 0.0
