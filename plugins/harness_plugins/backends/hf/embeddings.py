"""Contextual token embeddings from an encoder, for BERTScore and the relevance filter."""

import math
import zlib
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import regex
import torch
from cachetools import LRUCache
from numpy.typing import NDArray
from transformers import AutoModel

from harness import UserError
from harness_plugins.backends.hf import linear
from harness_plugins.backends.hf.encoders import open_encoder
from harness_plugins.backends.hf.hardware import find_device
from harness_plugins.backends.hf.padding import batched_by_length, padded
from harness_plugins.backends.hf.weights import from_checkpoint
from harness_plugins.backends.local.checkpoint import Checkpoint
from harness_plugins.backends.local.spelling import check_spelling, encodable

CACHE_BYTES = 10**9
BATCH_TOKENS = 2048
_PUNCTUATION = regex.compile(r"[\p{P}\s]+")


class Embedded(NamedTuple):
    vectors: NDArray[np.float32]
    """A unit vector for each token."""
    weights: NDArray[np.float64]
    """Each token's weight. They add up to 1, and start and end tokens weigh nothing."""
    unspelt: NDArray[np.uint32]
    """For an unknown token, a hash of the word or sign that it stands for. Otherwise 0."""


class Embedder:
    """Embeds texts of any length, and caches the most recent ones in memory."""

    def __init__(self, checkpoint: Checkpoint, role: str, layer: int | None = None) -> None:
        """`role` is the setting that named the model."""
        self._checkpoint, model = checkpoint, checkpoint.name
        self.fingerprint = checkpoint.fingerprint
        self._config, self._tokenizer = open_encoder(checkpoint, role)
        if (layer or 0) > (layers := self._config.num_hidden_layers):
            raise UserError(f"The layer is {layer}, but the {role} {model} has {layers} layers.")
        self._config.num_hidden_layers = layers if layer is None else layer
        self._cache: LRUCache[str, Embedded] = LRUCache(CACHE_BYTES, lambda one: one.vectors.nbytes)

    def check_spelling(self, texts: Iterable[str], advice: str) -> None:
        check_spelling(self._tokenizer, texts, self._checkpoint.name, advice)

    def embed(self, texts: Iterable[str]) -> dict[str, Embedded]:
        wanted = dict.fromkeys(texts)
        found = {text: self._cache[text] for text in wanted if text in self._cache}
        windows = {text: self._windows(text) for text in wanted if text not in found}
        every = [window[:, 0].tolist() for some in windows.values() for window in some]
        vectors = iter(self._vectors(every))
        for text, some in windows.items():
            inside = np.concatenate([[0, *[1] * (len(window) - 2), 0] for window in some])
            rows = np.concatenate([next(vectors) for _ in some])
            found[text] = Embedded(rows, inside / max(inside.sum(), 1), np.concatenate(some)[:, 1])
            if rows.nbytes <= self._cache.maxsize:
                self._cache[text] = found[text]
        return {text: found[text] for text in wanted}

    def _windows(self, text: str) -> list[NDArray[np.uint32]]:
        """Split a text into windows of equal length, so that the last one has context too."""
        tokens = np.array(self._tokens(encodable(text).strip()), dtype=np.uint32)
        start, inside, end = tokens[:1], tokens[1:-1], tokens[-1:]
        room = min(self._tokenizer.model_max_length, self._config.max_position_embeddings) - 2
        parts = np.array_split(inside, max(1, math.ceil(len(inside) / room)))
        return [np.concatenate([start, part, end]) for part in parts]

    def _tokens(self, text: str) -> list[tuple[int, int]]:
        """Each token's id, and its value for `Embedded.unspelt`."""
        tokenizer = self._tokenizer
        encoded = tokenizer(
            text, split_special_tokens=True, return_offsets_mapping=tokenizer.is_fast, verbose=False
        )
        ids, unknown = encoded["input_ids"], tokenizer.unk_token_id
        # A tokenizer that is written in Python does not say where a token came from.
        spans = encoded.get("offset_mapping") or [(0, len(text))] * len(ids)
        return [
            (id, _hash(text[start:end]) if id == unknown else 0)
            for id, (start, end) in zip(ids, spans, strict=True)
        ]

    def _vectors(self, windows: Sequence[list[int]]) -> list[NDArray[np.float32]]:
        found: dict[int, NDArray[np.float32]] = {}
        for batch in batched_by_length(range(len(windows)), list(map(len, windows)), BATCH_TOKENS):
            ids, mask = padded([windows[index] for index in batch], "right", self._model.device)
            with torch.inference_mode():
                states = self._model(input_ids=ids, attention_mask=mask).last_hidden_state
            rows = torch.nn.functional.normalize(states, dim=-1).cpu().numpy()
            found |= {index: rows[row, : len(windows[index])] for row, index in enumerate(batch)}
        return [found[index] for index in range(len(windows))]

    @cached_property
    def _model(self) -> Any:
        model = from_checkpoint(
            AutoModel, self._checkpoint, unused="pooler", config=self._config, dtype=torch.float32
        )
        linear.speed_up(model.to(find_device("auto")), rearrange=False)
        return model.eval()


def _hash(unspelt: str) -> int:
    """A hash that tells unknown words apart, or 0 for punctuation.

    Multilingual BERT has no token for ’ or …, and learnt the unknown token as their spelling.
    """
    return 0 if _PUNCTUATION.fullmatch(unspelt) else zlib.crc32(unspelt.strip().encode())


# The runs of a sweep or of a notebook mostly compare with the same references.
shared_embedder = lru_cache(maxsize=1)(Embedder)
