"""Total loss over total size, and never a mean of means."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from harness import Example, Measure, Metric, Prediction
from harness.metrics import Array, Totals

Number = TypeVar("Number", float, Array)


@dataclass(frozen=True)
class Size:
    bytes: int
    words: int


def bits_per_byte(loss: Number, size: Number) -> Number:
    return loss / size / math.log(2)


def _perplexity(loss: Array) -> Array:
    """Undefined where it is beyond a float, as for a long string of letters that is no language."""
    return np.exp(np.where(loss < math.log(sys.float_info.max), loss, np.nan))


class PerplexityMetric(Metric):
    for_task_files = False

    def tally(
        self, examples: Sequence[Example[Any, Size]], predictions: Sequence[Prediction[float]]
    ) -> list[dict[str, float]]:
        return [
            {"loss": -prediction.output, **vars(example.gold), **prediction.details}
            for example, prediction in zip(examples, predictions, strict=True)
        ]

    def measures(self) -> dict[str, Measure]:
        def tokens_per_word(totals: Totals) -> Array:
            return np.where(totals["tokens"] > 0, totals["tokens"] / totals["words"], np.nan)

        def lower_is_better(of: Any, lowest: float, per: str | None = None) -> Measure:
            return Measure(of, lowest, math.inf, higher_is_better=False, per=per)

        return {
            "bits_per_byte": lower_is_better(lambda t: bits_per_byte(t["loss"], t["bytes"]), 0),
            "word_perplexity": lower_is_better(lambda t: _perplexity(t["loss"] / t["words"]), 1),
            "token_perplexity": lower_is_better(
                lambda t: _perplexity(t["loss"] / t["tokens"]), 1, per="tokens"
            ),
            "tokens_per_word": lower_is_better(tokens_per_word, 0),
        }
