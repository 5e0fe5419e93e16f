"""A transcript's sentences in order of their worth to a prompt, the best first.

The weights were chosen for evidence recall on the training questions.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np

from harness import ratio, split_words
from harness.metrics import Array, SimilarityMetric
from harness_tasks.benchmarks.fredsum.transcript import Transcript

REACH = 8
"""The distance, in sentences, at which a neighbour's weight has fallen to 1/e."""
OTHER_TURN_WEIGHT = 0.3
OWN_WEIGHT = 0.5
NAMED_SPEAKER_WEIGHT = 3
STEM_LETTERS = 5
BM25_K1, BM25_B = 1.2, 0.75
TURNS_TO_COMPARE_WITH = 100


def bertscore_matches(transcript: Transcript, question: str, metric: SimilarityMetric) -> Array:
    return metric.similarity([sentence.text for sentence in transcript], [question]).f1[:, 0]


def bm25_matches(transcript: Transcript, question: str) -> Array:
    # Speakers say each other's names, and seldom their own.
    names = {word for sentence in transcript for word in _words(sentence.speaker)}
    stems = {word[:STEM_LETTERS] for word in _words(question) if word not in names}
    sentences = [Counter(word[:STEM_LETTERS] for word in _words(s.text)) for s in transcript]
    lengths = np.array([sentence.total() for sentence in sentences])
    saturation = BM25_K1 * (1 - BM25_B + BM25_B * lengths / max(lengths.mean(), 1))
    scores = np.zeros(len(transcript))
    for stem in sorted(stems):
        times = np.array([sentence[stem] for sentence in sentences])
        rarity = math.log((len(times) + 1) / (np.count_nonzero(times) + 0.5))
        scores += rarity * times * (BM25_K1 + 1) / (times + saturation)
    return scores


def by_matches(transcript: Transcript, question: str, *matches: Array) -> list[int]:
    """An answer is seldom one sentence, and mostly comes from a speaker that the question names."""
    own = _standardised(np.sum([_standardised(scores) for scores in matches], axis=0))
    asked = set(_words(question))
    named = np.array([bool(asked.intersection(_words(s.speaker)[-1:])) for s in transcript])
    passage = _standardised(_standardised(_around(transcript, own)) + OWN_WEIGHT * own)
    return _best_first(passage + NAMED_SPEAKER_WEIGHT * named)


def by_communities(
    behind: Mapping[str, Sequence[int]], question_and_answer: str, metric: SimilarityMetric
) -> list[int]:
    """The communities of the summary sentences that match best."""
    summary = list(behind)
    order = _best_first(metric.similarity(summary, [question_and_answer]).f1[:, 0])
    return list(dict.fromkeys(index for at in order for index in behind[summary[at]]))


def by_centrality(transcript: Transcript, metric: SimilarityMetric) -> list[int]:
    """Rank whole turns by their mean similarity to the others, weighted by those turns' lengths."""
    numbers = range(len(transcript))
    turns = [list(same) for _, same in groupby(numbers, key=lambda index: transcript[index].turn)]
    texts = [" ".join(transcript[index].text for index in turn) for turn in turns]
    lengths = np.array([len(text) for text in texts], dtype=float)
    longest = _best_first(lengths)[:TURNS_TO_COMPARE_WITH]
    likeness = metric.similarity(texts, [texts[turn] for turn in longest]).f1
    weights = lengths[longest] * (np.arange(len(turns))[:, None] != longest)
    centrality = ratio((likeness * weights).sum(axis=1), weights.sum(axis=1))
    return [index for turn in _best_first(centrality) for index in turns[turn]]


def _around(transcript: Transcript, scores: Array) -> Array:
    """Average each sentence's neighbours. Near ones, and those in its own turn, weigh more."""
    turns = np.array([sentence.turn for sentence in transcript])
    steps = np.arange(-4 * REACH, 4 * REACH + 1)
    near = np.arange(len(scores))[:, None] + steps
    inside = near.clip(0, len(scores) - 1)
    weights = np.exp(-abs(steps) / REACH) * (near == inside)
    weights *= np.where(turns[inside] == turns[:, None], 1, OTHER_TURN_WEIGHT)
    return ratio((weights * scores[inside]).sum(axis=1), weights.sum(axis=1))


def _standardised(scores: Array) -> Array:
    return np.asarray((scores - scores.mean()) / max(scores.std(), 1e-9))


def _best_first(scores: Array) -> list[int]:
    return [int(index) for index in np.argsort(-scores, kind="stable")]


def _words(text: str) -> list[str]:
    """Return the words without accents, since the transcripts often leave them off names."""
    return split_words(re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text)))
