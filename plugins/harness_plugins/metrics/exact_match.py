"""Whether the output is one of the references, letter for letter."""

import unicodedata
from collections.abc import Sequence

from harness import AnyExample, Measure, Metric, Prediction, mean_of


class ExactMatch(Metric):
    def tally(
        self, examples: Sequence[AnyExample], predictions: Sequence[Prediction[str]]
    ) -> list[dict[str, float]]:
        return [
            {"examples": 1, "matches": _matches(prediction.output, example.references)}
            for example, prediction in zip(examples, predictions, strict=True)
        ]

    def measures(self) -> dict[str, Measure]:
        return {"exact_match": mean_of("matches")}


def _matches(output: str, references: Sequence[str]) -> bool:
    given, *wanted = (unicodedata.normalize("NFC", text).strip() for text in (output, *references))
    return bool(given) and given in wanted
