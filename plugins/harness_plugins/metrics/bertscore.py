"""BERTScore: each token is matched with the most similar token of the other text."""

from collections.abc import Callable, Sequence
from functools import cached_property
from importlib import metadata
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveInt

import harness
from harness import Measure, Prediction, mean_of, ratio
from harness.data import AnyExample
from harness.metrics import Array, Similarity, SimilarityMetric
from harness.util import Json, cache_folder, digest, progress, read_cached, write_cached
from harness_plugins.backends.local.spelling import READS_MOST_SCRIPTS

if TYPE_CHECKING:
    from harness_plugins.backends.hf.embeddings import Embedded, Embedder

EXAMPLES_AT_ONCE = 32
TOKENS_AT_ONCE = 512
ITS_LAYER = 9
"""Of `READS_MOST_SCRIPTS`, as the bert-score package chooses it."""

Texts: TypeAlias = Sequence[Sequence[str]]


class BertScoreOptions(harness.Options):
    model: str = "google-bert/bert-base-multilingual-cased"
    layer: PositiveInt = 9


class BertScore(SimilarityMetric):
    Options = BertScoreOptions
    options: BertScoreOptions
    libraries = ("torch", "transformers")
    version, oldest_readable_version = 2, 1

    def prepare(self, examples: Sequence[AnyExample]) -> None:
        advice = (
            "Choose an encoder that knows this script, or another metric."
            if self.options.model == READS_MOST_SCRIPTS
            else f"For an encoder of 100 languages, --set bertscore.model={READS_MOST_SCRIPTS} "
            f"--set bertscore.layer={ITS_LAYER}."
        )
        self._embedder.check_spelling((text for e in examples for text in e.references), advice)

    def identity(self) -> dict[str, Json]:
        return {"revision": self._embedder.fingerprint}

    def tally(
        self, examples: Sequence[AnyExample], predictions: Sequence[Prediction[str]]
    ) -> list[dict[str, float]]:
        texts = [[p.output, *e.references] for e, p in zip(examples, predictions, strict=True)]
        tallies: list[dict[str, float]] = []
        with progress("bertscore", len(texts)) as advance:
            for start in range(0, len(texts), EXAMPLES_AT_ONCE):
                some = texts[start : start + EXAMPLES_AT_ONCE]
                best = self._remembered("_best_of_each", self._best_of_each, some)
                tallies += [{"examples": 1, "f1": f1} for f1 in best.tolist()]
                advance(len(some))
        return tallies

    def measures(self) -> dict[str, Measure]:
        return {"bertscore_f1": mean_of("f1")}

    def similarity(self, candidates: Sequence[str], references: Sequence[str]) -> Similarity:
        return Similarity(
            *self._remembered("_all_pairs", self._all_pairs, [candidates, references])
        )

    def _best_of_each(self, rows: Texts) -> Array:
        embedded = self._embedder.embed(text for row in rows for text in row)
        pairs = (([embedded[output]], [embedded[t] for t in others]) for output, *others in rows)
        return np.array([_compare(*pair).f1.max() for pair in pairs])

    def _all_pairs(self, sides: Texts) -> Array:
        embedded = self._embedder.embed(text for side in sides for text in side)
        return np.array(_compare(*([embedded[text] for text in side] for side in sides)))

    def _remembered(self, name: str, compute: Callable[[Texts], Array], texts: Texts) -> Array:
        """Scores are kept and not vectors, which take a thousand times the room of their text."""
        method = [name, self.version, self.options.layer, self.identity()]
        method += map(metadata.version, self.libraries)
        note = cache_folder() / "bertscore-v2" / digest(method, [list(row) for row in texts])
        if (kept := read_cached(note)) is not None:
            return np.array(kept)
        scores = compute(texts)
        write_cached(note, scores.tolist())
        return scores

    @cached_property
    def _embedder(self) -> "Embedder":
        # Imported late, since `compare` does without torch.
        from harness_plugins.backends.hf.embeddings import shared_embedder
        from harness_plugins.backends.local.checkpoint import locate

        return shared_embedder(locate(self.options.model), "bertscore.model", self.options.layer)


def _compare(candidates: Sequence["Embedded"], references: Sequence["Embedded"]) -> Similarity:
    vectors = np.concatenate([candidate.vectors for candidate in candidates])
    weights = np.concatenate([candidate.weights for candidate in candidates])
    unspelt = np.concatenate([candidate.unspelt for candidate in candidates])
    starts = np.cumsum([0] + [len(candidate.vectors) for candidate in candidates[:-1]])
    precision, recall = np.zeros((2, len(candidates), len(references)))
    for column, reference in enumerate(references):
        best_in_reference: NDArray[np.float32] = np.zeros(len(vectors), dtype=np.float32)
        # In pieces, since two long texts would need a matrix of their lengths multiplied.
        for start in range(0, len(reference.vectors), TOKENS_AT_ONCE):
            piece = slice(start, start + TOKENS_AT_ONCE)
            cosines = reference.vectors[piece] @ vectors.T
            # An unknown token is like no other, unless both stand for the same word.
            cosines[reference.unspelt[piece, None] != unspelt] = 0
            best_in_reference = np.maximum(best_in_reference, cosines.max(axis=0))
            best_in_candidates = np.maximum.reduceat(cosines, starts, axis=1).clip(min=0)
            recall[:, column] += reference.weights[piece] @ best_in_candidates
        precision[:, column] = np.add.reduceat(best_in_reference * weights, starts)
    # Rounding can lift a cosine above 1, and an empty text matches nothing.
    has_words = np.outer(
        [c.weights.any() for c in candidates], [r.weights.any() for r in references]
    )
    precision, recall = (scores.clip(max=1) * has_words for scores in (precision, recall))
    return Similarity(precision, recall, ratio(2 * precision * recall, precision + recall))
