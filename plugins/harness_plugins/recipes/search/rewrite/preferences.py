"""Which of two rewrites served the frozen system better. No gold rewrite is needed."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.data import PROBABILITIES
from harness.recipes import Trial

# A smaller difference in probability may be no more than rounding.
MARGIN = 1e-3


class Version(NamedTuple):
    text: str
    score: float
    gold_probability: float


class Preference(NamedTuple):
    original: str
    chosen: str
    rejected: str


def versions_in(trial: Trial, field: str, scores: Sequence[float]) -> dict[str, Version]:
    """Each original text's rewrite and scores, averaged over the examples that share the text."""
    found = defaultdict(list)
    for at, (example, score) in enumerate(zip(trial.examples, scores, strict=True)):
        original, details = example.input[field], trial.predictions[at].details
        probability = details[PROBABILITIES][example.gold] if PROBABILITIES in details else 0.0
        text = trial.edited[at] if trial.edited else original
        found[original].append(Version(text, score, probability))
    return {
        original: Version(
            some[0].text,
            statistics.fmean(one.score for one in some),
            statistics.fmean(one.gold_probability for one in some),
        )
        for original, some in found.items()
    }


def preferences(rounds: Sequence[dict[str, Version]]) -> Iterator[Preference]:
    """Pair each text's newest rewrite with the last one that differs, if either is better."""
    for original, new in rounds[-1].items():
        earlier = (versions[original] for versions in reversed(rounds))
        old = next((version for version in earlier if version.text != new.text), new)
        if lead := _lead(new, old):
            chosen, rejected = (new, old) if lead > 0 else (old, new)
            yield Preference(original, chosen.text, rejected.text)


def _lead(a: Version, b: Version) -> float:
    by_probability = a.gold_probability - b.gold_probability
    return round(a.score - b.score, 9) or by_probability * (abs(by_probability) > MARGIN)
