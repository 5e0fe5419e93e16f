"""Accuracy, and F1 averaged over labels."""

from collections.abc import Sequence

import numpy as np

from harness import Measure, Metric, Prediction, mean_of, ratio
from harness.data import AnyExample
from harness.metrics import Array, Totals


class Classification(Metric):
    for_task_files = False

    def tally(
        self, examples: Sequence[AnyExample], predictions: Sequence[Prediction[str]]
    ) -> list[dict[str, float]]:
        return [
            _tally(example.gold, prediction.output)
            for example, prediction in zip(examples, predictions, strict=True)
        ]

    def measures(self) -> dict[str, Measure]:
        return {
            "accuracy": mean_of("right"),
            "macro_f1": Measure(_macro_f1, step=_macro_step),
            "weighted_f1": Measure(_weighted_f1),
        }


def _tally(gold: str, predicted: str) -> dict[str, float]:
    tally: dict[str, float] = {"examples": 1, f"gold:{gold}": 1}
    # No answer is wrong, but is not a label to average over.
    if predicted:
        tally[f"predicted:{predicted}"] = 1
    if predicted == gold:
        tally |= {"right": 1, f"right:{gold}": 1}
    return tally


def _macro_f1(totals: Totals) -> Array:
    """Over the labels that occur in gold or prediction."""
    f1, _, size = _by_label(totals)
    return ratio(f1.sum(axis=0), np.sign(size).sum(axis=0))


def _macro_step(totals: Totals) -> Array:
    """Each label's step, added as independent errors are."""
    _, _, size = _by_label(totals)
    labels = np.sign(size).sum(axis=0)
    steps = np.sign(size) / (size + 1) / labels
    # Beside a single label there is one that the data missed, which could halve the score.
    return np.where(labels > 1, np.linalg.norm(steps, axis=0), 1 / 3)


def _weighted_f1(totals: Totals) -> Array:
    f1, gold, _ = _by_label(totals)
    return ratio((f1 * gold).sum(axis=0), gold.sum(axis=0))


def _by_label(totals: Totals) -> tuple[Array, Array, Array]:
    """F1, gold examples and the mean of gold and predicted ones, with a row for each label."""
    labels = sorted({name.partition(":")[2] for name in totals if ":" in name})
    right, gold, predicted = (
        np.array([totals[f"{side}:{label}"] for label in labels])
        for side in ("right", "gold", "predicted")
    )
    return ratio(2 * right, gold + predicted), gold, (gold + predicted) / 2
