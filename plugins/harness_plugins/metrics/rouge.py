"""ROUGE-1, 2 and L, in any script.

The values are those of the rouge-score package when its tokenizer is `split_words`, except that
equal texts score 1 even if they are too short for a pair of words.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from rapidfuzz.distance import LCSseq

from harness import Measure, Metric, Prediction, mean_of, split_words
from harness.data import AnyExample, has_dotless_i, normalized
from harness.util import Json

KINDS = ("rouge1", "rouge2", "rougeL")


class Rouge(Metric):
    version, oldest_readable_version = 2, 1
    libraries = ("regex", "icu4py")

    def identity(self) -> dict[str, Json]:
        return {"dotless_i": True} if has_dotless_i(self.language) else {}

    def tally(
        self, examples: Sequence[AnyExample], predictions: Sequence[Prediction[str]]
    ) -> list[dict[str, float]]:
        return [
            {"examples": 1} | best_scores(prediction.output, example.references, self.language)
            for example, prediction in zip(examples, predictions, strict=True)
        ]

    def measures(self) -> dict[str, Measure]:
        return {kind: mean_of(kind) for kind in KINDS}


def best_scores(output: str, references: Sequence[str], language: str = "und") -> dict[str, float]:
    """Each kind's F against the reference that suits it best."""
    given = _tokens(output, language)
    by_reference = [_scores(given, _tokens(reference, language)) for reference in references]
    return {kind: max(scores[kind] for scores in by_reference) for kind in KINDS}


def _tokens(text: str, language: str) -> list[str]:
    """A text without any word, such as an emoji, has only its signs to be compared by."""
    return split_words(text, language) or list(normalized(text).replace(" ", ""))


def _scores(a: list[str], b: list[str]) -> dict[str, float]:
    if a and a == b:
        return dict.fromkeys(KINDS, 1.0)
    return {
        "rouge1": _overlap(Counter(a), Counter(b)),
        "rouge2": _overlap(Counter(pairwise(a)), Counter(pairwise(b))),
        "rougeL": _f(LCSseq.similarity(a, b), len(a) + len(b)),
    }


def _overlap(a: Counter[object], b: Counter[object]) -> float:
    return _f((a & b).total(), a.total() + b.total())


def _f(shared: int, both: int) -> float:
    return 2 * shared / both if shared else 0.0
