"""Which sentences of a transcript support an answer, and how many of them reached the prompt."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from rapidfuzz import fuzz

from harness import Measure, Metric, Prediction, ratio, split_words
from harness.data import AnyExample
from harness_tasks.benchmarks.fredsum.transcript import Transcript

MIN_LIKENESS = 85


class Evidence:
    """Finds the sentences that FREDSum's communities quote, which they do not always do exactly."""

    def __init__(self, transcript: Transcript, communities: Mapping[str, Sequence[str]]) -> None:
        self._sentences = [_letters(sentence.text) for sentence in transcript]
        self._text = "".join(self._sentences)
        self._starts = [0, *accumulate(map(len, self._sentences))]
        self.behind = {
            summarised: sorted({index for quote in quotes for index in self._locate(quote)})
            for summarised, quotes in communities.items()
        }
        """For each summary sentence, the numbers of its sentences in the transcript."""

    def supporting(self, summary_sentences: Iterable[str]) -> list[int]:
        """Two ways of splitting a summary can disagree, so one sentence may hold the other."""
        wanted = list(filter(None, map(_letters, summary_sentences)))
        return sorted(
            {
                index
                for summarised, indices in self.behind.items()
                if any(
                    _letters(summarised) in text or text in _letters(summarised) for text in wanted
                )
                for index in indices
            }
        )

    def _locate(self, quote: str) -> Iterable[int]:
        letters = _letters(quote)
        if not letters:
            return []
        if letters in self._sentences:
            return [self._sentences.index(letters)]
        found = fuzz.partial_ratio_alignment(letters, self._text, score_cutoff=MIN_LIKENESS)
        if found is None:
            return []
        # An inexact match can stray a few letters into the sentences beside it.
        slack = (found.dest_end - found.dest_start) // 10
        first, last = (
            bisect_right(self._starts, at) - 1
            for at in (found.dest_start + slack, found.dest_end - 1 - slack)
        )
        return range(first, last + 1)


class EvidenceRecall(Metric):
    """The share of the supporting sentences that reached the prompt.

    It is undefined if no question has evidence, or if the predictions were made elsewhere.
    """

    for_task_files = False

    def tally(
        self, examples: Sequence[AnyExample], predictions: Sequence[Prediction[Any]]
    ) -> list[dict[str, float]]:
        return [
            {
                "supporting": len(example.gold.evidence),
                "reached": len(set(example.gold.evidence) & set(prediction.details["sentences"])),
            }
            if "sentences" in prediction.details
            else {}
            for example, prediction in zip(examples, predictions, strict=True)
        ]

    def measures(self) -> dict[str, Measure]:
        return {
            "evidence_recall": Measure(
                lambda t: ratio(t["reached"], t["supporting"], if_empty=np.nan)
            )
        }


def _letters(text: str) -> str:
    return "".join(split_words(text))
