"""The rows on which a model shows how much it likes each label's words, whatever the input.

They are chosen without the split that is scored, so no example's label depends on another's.
"""

import random
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import numpy as np

from harness.metrics import Array
from harness_tasks.kinds.shots import RowExample

MOST_ROWS, FEWEST_ROWS = 64, 16
# Inputs that say nothing in any language.
PLACEHOLDERS = (
    "N/A", "", "[MASK]", "...", "-", "?", "x", "0", "***", "_", "[...]", ". . .", "xxx", "7",
    "41 9", "306", "5 82 1", "1290 44", "63 7 518 20", "8 8041 3", "27 930 6 14 5", "752 11",
    "4 68 3907 2 55 810", "19 3 76 402 8 6135 90",
)  # fmt: skip


class Probe(NamedTuple):
    row: Mapping[str, str]
    gold: str
    """Empty for a placeholder."""


def probes(
    training: Iterable[RowExample], labels: Mapping[str, str], columns: Sequence[str]
) -> list[Probe]:
    """Training rows, with the labels taking turns.

    Where there are too few, placeholders stand in for the input, and so do the labels' own words.
    """
    by_label: dict[str, list[Probe]] = defaultdict(list)
    for example in training:
        by_label[str(example.gold)].append(Probe(example.input, str(example.gold)))
    chance = random.Random(0)
    drawn = [chance.sample(rows, min(len(rows), MOST_ROWS)) for _, rows in sorted(by_label.items())]
    taken = list(islice(filter(None, chain.from_iterable(zip_longest(*drawn))), MOST_ROWS))
    if len(taken) >= FEWEST_ROWS and 2 * len(by_label) > len(labels):
        return taken
    stand_ins = [*(("", text) for text in PLACEHOLDERS), *islice(labels.items(), MOST_ROWS)]
    return [Probe(dict.fromkeys(columns, text), gold) for gold, text in stand_ins]


def label_bias(golds: Sequence[str], log_probabilities: Array) -> Array:
    """Each label's mean log-probability, from a row for each probe.

    Every gold label weighs the same. Else a good model would be marked down for being right
    about the commonest one.
    """
    distinct = dict.fromkeys(golds)
    means = {gold: log_probabilities[np.equal(golds, gold)].mean(axis=0) for gold in distinct}
    of_placeholders = means.pop("", None)
    of_labels: Array = np.mean(list(means.values()) or [of_placeholders], axis=0)
    if of_placeholders is None:
        return of_labels
    # To a good model, an empty input really is "neutral". Mixing the two probabilities limits
    # what that can cost the label.
    both = [mean - np.logaddexp.reduce(mean) for mean in (of_labels, of_placeholders)]
    return np.asarray(np.logaddexp.reduce(both))
