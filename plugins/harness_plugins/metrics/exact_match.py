"""Whether the output is one of the references, letter for letter, whatever its typography."""

from collections.abc import Sequence

from harness import Measure, Metric, Prediction, mean_of
from harness.data import AnyExample, normalized, plain_number


class ExactMatch(Metric):
    version, oldest_readable_version = 2, 1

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
    given, *wanted = (plain_number(normalized(text)) for text in (output, *references))
    return bool(given) and given in wanted
