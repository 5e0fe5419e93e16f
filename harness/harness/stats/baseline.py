"""What a system would score that ignores its input, and always gives the commonest answer."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from harness.data.example import AnyExample, Prediction
from harness.metrics.metric import Measure, Metric, PartlyTallied
from harness.stats.totals import GroupTotals

CHEAP_TEXT_METRICS = ("exact_match", "rouge")
"""Others may load a model, or pay a judge."""


def of_commonest_label(tallies: GroupTotals, measures: Mapping[str, Measure]) -> dict[str, float]:
    """The commonest label's scores, from the tallies of `classification`. Else nothing."""
    totals = dict(zip(tallies.names, tallies.rows.sum(axis=0), strict=True))
    gold = {name: total for name, total in totals.items() if name.startswith("gold:")}
    kinds = {name.partition(":")[0] for name in totals}
    if not gold or not kinds <= {"examples", "gold", "predicted", "right"}:
        return {}
    label = max(gold, key=gold.__getitem__).removeprefix("gold:")
    examples, right = sum(gold.values()), gold[f"gold:{label}"]
    constant = gold | {"examples": examples, f"predicted:{label}": examples}
    constant |= {"right": right, f"right:{label}": right}
    return _values(GroupTotals.each([constant]), measures)


def of_commonest_reference(metric: Metric, examples: Sequence[AnyExample]) -> dict[str, float]:
    """The commonest reference's scores. Nothing where no reference comes twice."""
    times = Counter(text for example in examples for text in dict.fromkeys(example.references))
    commonest = max(times, key=times.__getitem__, default="")
    if times[commonest] < 2:
        return {}
    tallies = metric.tally(examples, [Prediction(commonest)] * len(examples))
    assert not isinstance(tallies, PartlyTallied)
    return _values(GroupTotals.each(tallies), metric.measures())


def _values(tallies: GroupTotals, measures: Mapping[str, Measure]) -> dict[str, float]:
    values = {name: tallies.value(measure) for name, measure in measures.items()}
    return {name: value for name, value in values.items() if np.isfinite(value)}
