"""lm-eval's aggregations that can be split by example: a tally for each item, and a measure."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from harness import ratio
from harness.metrics import Array

Column = Callable[[str], Array]


class Aggregation(NamedTuple):
    tally: Callable[[Any], Mapping[str, float]]
    value: Callable[[Column], Array]
    lowest: float = -math.inf
    highest: float = math.inf
    step: Callable[[Column], Array] | None = None


def _one(item: Any) -> dict[str, float]:
    return {"sum": float(item), "weight": 1}


def _unless_nan(item: Any) -> dict[str, float]:
    return {} if math.isnan(item) else _one(item)


def _weighted(item: Any) -> dict[str, float]:
    total, weight = item
    return {"sum": float(total), "weight": float(weight)}


def _confusion(item: Any) -> dict[str, float]:
    """One cell of a binary confusion matrix. A pair with a third label raises `KeyError`."""
    cells = {(1, 1): "hit", (1, 0): "miss", (0, 1): "alarm", (0, 0): "rejection"}
    gold, predicted = item
    return {cells[gold, predicted]: 1, "weight": 1}


def _squared_error(item: Any) -> dict[str, float]:
    gold, probabilities = item
    if isinstance(probabilities, str):  # A log has the array as it prints.
        probabilities = map(float, probabilities.strip("[]").split())
    return _one(sum((p - (at == gold)) ** 2 for at, p in enumerate(probabilities)))


def _mean(column: Column) -> Array:
    return column("sum") / column("weight")


def _perplexity(column: Column) -> Array:
    return np.exp(-_mean(column))


def _f1(column: Column) -> Array:
    return ratio(2 * column("hit"), 2 * column("hit") + column("miss") + column("alarm"))


def _f1_step(column: Column) -> Array:
    return 1 / (column("hit") + (column("miss") + column("alarm")) / 2 + 1)


def _matthews_step(column: Column) -> Array:
    """The rarer class decides it, as the positive one decides F1, and its range is twice F1's."""
    rarer = np.minimum(column("hit"), column("rejection"))
    return 2 / (rarer + (column("miss") + column("alarm")) / 2 + 1)


def _matthews(column: Column) -> Array:
    hit, miss, alarm, rejection = map(column, ("hit", "miss", "alarm", "rejection"))
    margins = (hit + miss) * (hit + alarm) * (rejection + miss) * (rejection + alarm)
    return ratio(hit * rejection - miss * alarm, np.sqrt(margins))


SPLITTABLE = {
    "mean": Aggregation(_one, _mean),
    "nanmean": Aggregation(_unless_nan, _mean),
    "weighted_mean": Aggregation(_weighted, _mean),
    "perplexity": Aggregation(_one, _perplexity, 1),
    "weighted_perplexity": Aggregation(_weighted, _perplexity, 1),
    "bits_per_byte": Aggregation(_weighted, lambda column: -_mean(column) / math.log(2), 0),
    "f1": Aggregation(_confusion, _f1, 0, 1, _f1_step),
    "matthews_corrcoef": Aggregation(_confusion, _matthews, -1, 1, _matthews_step),
    "brier_score": Aggregation(_squared_error, _mean, 0, 2),
}
