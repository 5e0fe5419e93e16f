"""Words as an encoder's tokens. A word's first token carries its label."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import torch

from harness import Tag
from harness.tasks import Labels
from harness_plugins.backends.hf.padding import padded
from harness_plugins.backends.local.spelling import READS_MOST_SCRIPTS, check_spelling, encodable
from harness_plugins.backends.local.window import context_size
from harness_plugins.recipes.training.trainers import IGNORED, Inputs

NO_WORD = -1
# A token's place: in a tag without marks, in a marked word, or how far before or after the first.
UNPLACED, MARKED = 0, 1
DISTANCES = (1, 2, 3, 4, 6, 9, 14, 22, 35)
PLACES = 2 + 2 * (len(DISTANCES) + 1)


@dataclass(frozen=True)
class Piece:
    """As much of a tag as the encoder can read at once. Each list has an entry for each token."""

    stage: int
    ids: list[int]
    places: list[int]
    starts: list[int]
    """The word that the token starts, if any."""
    labels: list[int]

    def __len__(self) -> int:
        return len(self.ids)


class Reader:
    def __init__(
        self, tokenizer: Any, config: Any, labels: Mapping[str, Labels], context: int | None
    ) -> None:
        self._tokenizer = tokenizer
        self._stages = list(labels)
        self.classes = classes_of(labels)
        # RoBERTa has two positions more than it can use, and its tokenizer knows.
        limit = min(tokenizer.model_max_length, config.max_position_embeddings)
        self._room = max(1, context_size("the encoder", context, limit) - 2)

    def check_spelling(self, tags: Iterable[Tag], model: str) -> None:
        advice = f"Train an encoder that knows this script, such as hf:{READS_MOST_SCRIPTS}."
        check_spelling(self._tokenizer, (" ".join(tag.words) for tag in tags), model, advice)

    def pieces(self, tag: Tag, labels: Labels | None = None) -> list[Piece]:
        start, *ids, end = (encoded := self._encoded(tag.words))["input_ids"]
        words = encoded["words"][1:-1]
        starts = [
            NO_WORD if at and word == words[at - 1] else word for at, word in enumerate(words)
        ]
        places = [_place(word, tag.marked) for word in words]
        wanted = [
            IGNORED if word == NO_WORD or not labels else self.classes[tag.stage, labels[word]]
            for word in starts
        ]
        size = math.ceil(len(ids) / math.ceil(len(ids) / self._room)) if ids else 1
        return [
            Piece(
                self._stages.index(tag.stage),
                [start, *ids[part], end],
                [UNPLACED, *places[part], UNPLACED],
                [NO_WORD, *starts[part], NO_WORD],
                [IGNORED, *wanted[part], IGNORED],
            )
            for part in (slice(at, at + size) for at in range(0, len(ids), size))
        ]

    def _encoded(self, words: Sequence[str]) -> dict[str, list[int]]:
        """As one text, since some tokenizers cut a word differently without the space before it."""
        plain = list(map(encodable, words))
        encoded = self._tokenizer(
            " ".join(plain), return_offsets_mapping=True, split_special_tokens=True, verbose=False
        )
        ends = list(accumulate((len(word) + 1 for word in plain), initial=-1))[1:]
        of_token = [bisect_left(ends, end) for _, end in encoded["offset_mapping"]]
        return {"input_ids": encoded["input_ids"], "words": of_token}


def classes_of(labels: Mapping[str, Labels]) -> dict[tuple[str, str], int]:
    """Each stage's labels follow its own class for a word without one."""
    pairs = ((stage, label) for stage, its in labels.items() for label in ("", *its))
    return {pair: index for index, pair in enumerate(pairs)}


def inputs_of(pieces: Sequence[Piece]) -> Inputs:
    cpu = torch.device("cpu")
    ids, mask = padded([piece.ids for piece in pieces], "right", cpu)
    labels, is_labelled = padded([piece.labels for piece in pieces], "right", cpu)
    return {
        "input_ids": ids,
        "attention_mask": mask,
        "stages": torch.tensor([piece.stage for piece in pieces]),
        "places": padded([piece.places for piece in pieces], "right", cpu)[0],
        "labels": labels.where(is_labelled.bool(), IGNORED),
    }


def _place(word: int, marked: Collection[int]) -> int:
    if not marked or word in marked:
        return MARKED if marked else UNPLACED
    distance = word - min(marked)
    return 2 + 2 * bisect_right(DISTANCES, abs(distance) - 1) + (distance > 0)
