"""Generating and scoring in padded batches of similar length."""

import math
import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import torch

from harness_plugins.backends.hf.hardware import Placement
from harness_plugins.backends.hf.packed.architectures import scales_positions_by_batch
from harness_plugins.backends.hf.plain import decoding, likelihood
from harness_plugins.backends.hf.plain.batches import Batcher, Job
from harness_plugins.backends.local.generation import Generation
from harness_plugins.backends.local.scoring import Part, in_rows


class PlainPath:
    """Runs the requests that `PackedPath` cannot run exactly."""

    def __init__(self, model: Any, placement: Placement, rows: int, context: int) -> None:
        self._model = model
        self._config = model.config.get_text_config()
        self._placement = placement
        self._rows = rows
        self._context = context

    def generate(self, generations: Sequence[Generation]) -> Iterator[list[Generation]]:
        jobs = [
            Job(generation, len(generation.prompt), generation.expected_tokens)
            for generation in generations
        ]
        return self._batcher(scoring=False).run(jobs, self._generate)

    def score(self, parts: Sequence[Part]) -> Iterator[list[Part]]:
        jobs = [Job(row, *map(len, row[0].piece)) for row in in_rows(parts)]
        return self._batcher(scoring=True).run(jobs, self._score)

    @torch.inference_mode()
    def _generate(self, generations: list[Generation]) -> list[Generation]:
        started = time.perf_counter()
        for generation in generations:
            generation.restart()
        decoding.decode(self._model, generations)
        share = (time.perf_counter() - started) / len(generations)
        for generation in generations:
            generation.seconds += share
        return generations

    @torch.inference_mode()
    def _score(self, rows: list[list[Part]]) -> list[Part]:
        started = time.perf_counter()
        found = likelihood.likelihoods(self._model, [[part.piece for part in row] for row in rows])
        parts = [part for row in rows for part in row]
        share = (time.perf_counter() - started) / len(parts)
        for part, its_likelihood in zip(parts, found, strict=True):
            part.scoring.add(its_likelihood, share)
        return parts

    def _batcher(self, scoring: bool) -> Batcher:
        return Batcher(
            budget=self._placement.batch_bytes,
            cost=partial(self._bytes_for_row, scoring),
            max_rows=self._rows if self._can_batch(scoring) else 1,
            max_width=math.inf if self._model.config.is_encoder_decoder else self._context,
        )

    def _can_batch(self, scoring: bool) -> bool:
        """Whether a row's result is the same beside longer rows as alone."""
        model = self._model
        if scales_positions_by_batch(self._config):
            return False
        return scoring or model.config.is_encoder_decoder or likelihood.takes(model, "position_ids")

    def _bytes_for_row(self, scoring: bool, prompt: int, answer: int) -> float:
        """Estimate a row's KV cache, logits, and one layer's activations and attention."""
        config, width = self._config, prompt + answer
        heads = getattr(config, "num_attention_heads", 1)
        kept_share = (getattr(config, "num_key_value_heads", None) or heads) / heads
        kept = 0 if scoring else 2 * config.num_hidden_layers * config.hidden_size * kept_share
        numbers = width * kept + (width if scoring else prompt) * (
            16 * config.hidden_size + heads * prompt
        )
        logits = config.vocab_size * (width if scoring else 1)
        return float((numbers + logits) * self._placement.dtype.itemsize)
