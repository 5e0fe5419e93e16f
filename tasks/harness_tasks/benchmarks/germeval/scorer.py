"""Token overlap between matched cues, and between their roles."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment

from harness import Measure, Metric, ratio
from harness.metrics import Array, Totals
from harness_tasks.benchmarks.germeval.annotations import (
    CUE,
    LABELS,
    ROLES,
    Annotation,
    cues_only,
    in_order,
)
from harness_tasks.benchmarks.germeval.data import Predicted, SentenceExample

Outputs = Sequence[list[Annotation]]


class AttributionMetric(Metric):
    for_task_files = False

    def tally(
        self, examples: Sequence[SentenceExample], predictions: Sequence[Predicted]
    ) -> list[Counter[str]]:
        return _tally(
            examples, [example.gold for example in examples], [p.output for p in predictions]
        )

    def measures(self) -> Mapping[str, Measure]:
        return {
            **_precision_recall_f1("cue", [CUE]),
            **_precision_recall_f1("role", ROLES),
            **_precision_recall_f1("joint", LABELS),
            "mean_f1": Measure(lambda totals: (_f1([CUE], totals) + _f1(ROLES, totals)) / 2),
            # A role that neither side ever uses has no F1, and not one of zero.
            **{
                f"{role.lower()}_f1": Measure(partial(_f1, [role], if_empty=np.nan))
                for role in ROLES
            },
        }


class CueMetric(Metric):
    for_task_files = False

    def tally(
        self, examples: Sequence[SentenceExample], predictions: Sequence[Predicted]
    ) -> list[Counter[str]]:
        gold = [cues_only(example.gold) for example in examples]
        return _tally(examples, gold, [cues_only(p.output) for p in predictions])

    def measures(self) -> Mapping[str, Measure]:
        return _precision_recall_f1("cue", [CUE])


def match(gold: Sequence[Annotation], predicted: Sequence[Annotation]) -> list[tuple[int, int]]:
    """One-to-one pairs of cues that share a token, with the most shared tokens in all.

    F1's denominator does not depend on the pairs, so these give the best joint F1. In a tie, more
    shared cue tokens win.
    """
    above_any_tie = 1 + sum(len(annotation[CUE]) for annotation in gold)
    weights = np.zeros((len(gold), len(predicted)))
    for row, wanted in enumerate(gold):
        for column, found in enumerate(predicted):
            if wanted[CUE] & found[CUE]:
                shared = _shared(wanted, found)
                weights[row, column] = sum(shared.values()) * above_any_tie + shared[CUE]
    rows, columns = linear_sum_assignment(weights, maximize=True)
    return [
        (row, column) for row, column in zip(rows, columns, strict=True) if weights[row, column]
    ]


def _tally(
    examples: Sequence[SentenceExample], gold: Outputs, outputs: Outputs
) -> list[Counter[str]]:
    tallies: list[Counter[str]] = [Counter() for _ in examples]
    for side, by_sentence in (("gold", gold), ("predicted", outputs)):
        for tally, annotations in zip(tallies, by_sentence, strict=True):
            for annotation in annotations:
                tally.update({_name(label, side): len(span) for label, span in annotation.items()})
    for block in _blocks(examples, gold, outputs):
        owners = [index for index in block for _ in gold[index]]
        wanted = [annotation for index in block for annotation in in_order(gold[index])]
        found = [annotation for index in block for annotation in in_order(outputs[index])]
        for row, column in match(wanted, found):
            shared = _shared(wanted[row], found[column])
            tallies[owners[row]].update({_name(label, "shared"): shared[label] for label in shared})
    return tallies


def _blocks(
    examples: Sequence[SentenceExample], gold: Outputs, outputs: Outputs
) -> Iterator[list[int]]:
    """Runs of sentences to match together: just one, unless a cue crosses into the next."""
    speeches = defaultdict(list)
    for index, example in enumerate(examples):
        speeches[example.input.speech].append((example.input.number, index))
    for sentences in speeches.values():
        block: list[int] = []
        reach = -1
        for number, index in sorted(sentences):
            if block and number > reach:
                yield block
                block = []
            block.append(index)
            reach = max(
                [reach, *(max(spans[CUE]).sentence for spans in gold[index] + outputs[index])]
            )
        yield block


def _shared(a: Annotation, b: Annotation) -> dict[str, int]:
    return {label: len(a[label] & b[label]) for label in a if label in b}


def _name(label: str, side: str) -> str:
    return f"{label.lower()}_{side}"


def _precision_recall_f1(prefix: str, labels: Sequence[str]) -> dict[str, Measure]:
    def share_of(side: str, totals: Totals) -> Array:
        return ratio(_sum(labels, "shared", totals), _sum(labels, side, totals))

    return {
        f"{prefix}_precision": Measure(partial(share_of, "predicted")),
        f"{prefix}_recall": Measure(partial(share_of, "gold")),
        f"{prefix}_f1": Measure(partial(_f1, labels)),
    }


def _f1(labels: Sequence[str], totals: Totals, if_empty: float = 0.0) -> Array:
    both = _sum(labels, "gold", totals) + _sum(labels, "predicted", totals)
    return ratio(2 * _sum(labels, "shared", totals), both, if_empty=if_empty)


def _sum(labels: Sequence[str], side: str, totals: Totals) -> Array:
    return np.asarray(np.sum([totals[_name(label, side)] for label in labels], axis=0))
