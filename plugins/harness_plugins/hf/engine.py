"""One model with one adapter or none: its limits, and its replies."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import torch

from harness import Generate, Json, LogProbability, Reply, UserError
from harness_plugins.hf import decoding, hardware, likelihood, weights
from harness_plugins.hf.batches import Batcher, Job
from harness_plugins.hf.blueprint import Blueprint
from harness_plugins.hf.options import TransformersOptions
from harness_plugins.hf.quantization import INT8
from harness_plugins.hf.vocabulary import TransformersVocabulary
from harness_plugins.local.drafts import Draft
from harness_plugins.local.scoring import Scoring
from harness_plugins.local.tokens import Scored, Tokens
from harness_plugins.local.window import Window, context_size

MAX_ROWS = 256

Row = TypeVar("Row")
Replies = TypeVar("Replies")


class Engine:
    def __init__(self, blueprint: Blueprint, options: TransformersOptions) -> None:
        self._blueprint = blueprint
        self._options = options
        self._name = blueprint.base.name
        self._config = blueprint.config.get_text_config()
        self._placement = hardware.place(
            self._name, blueprint.bytes_in, blueprint.config.dtype, options.device, options.dtype
        )
        self.tokens = Tokens(TransformersVocabulary(blueprint), options)
        self.window = Window(
            self._name, self._context(), self.tokens, options.reasoning_tokens, blueprint.is_seq2seq
        )
        self._model: Any = None

    def identity(self) -> dict[str, Json]:
        adapter, quantization = self._blueprint.adapter, self._blueprint.quantization
        return {
            "model": self._blueprint.base.fingerprint,
            "adapter": adapter and adapter.fingerprint,
            "parameters": self._blueprint.parameters,
            "weight_bytes": self._placement.weight_bytes,
            "quantization": quantization and quantization.name,
            "device": self._placement.device.type,
            "dtype": hardware.dtype_name_of(self._placement.dtype),
            "context": self.window.size,
            "chat": self.tokens.is_chat,
            "batch_size": self._options.batch_size if self._usual_rows() == 1 else None,
        }

    def generate(self, requests: Sequence[Generate]) -> Iterator[dict[Generate, Reply]]:
        drafts = map(self.window.draft, requests)
        jobs = [Job(draft, len(draft.prompt), draft.request.max_tokens) for draft in drafts]
        return self._answer(jobs, self._write, scoring=False)

    def log_probabilities(
        self, requests: Sequence[LogProbability]
    ) -> Iterator[dict[LogProbability, Reply]]:
        jobs = [
            Job((scoring, piece), len(piece.context), len(piece.continuation))
            for scoring in map(self.window.scoring, requests)
            for piece in scoring.pieces
        ]
        return self._answer(jobs, self._score, scoring=True)

    def unload(self) -> None:
        if self._model is not None:
            self._model = None
            self._placement.release_memory()

    def _answer(
        self, jobs: Sequence[Job[Row]], work: Callable[[list[Row]], Replies], scoring: bool
    ) -> Iterator[Replies]:
        if self._model is None:
            self._model = weights.load(self._blueprint, self._placement)
        batcher = Batcher(
            budget=self._placement.batch_bytes,
            cost=partial(self._bytes_for_row, scoring),
            max_rows=(self._options.batch_size or self._usual_rows())
            if self._can_batch(scoring)
            else 1,
            max_width=math.inf if self._blueprint.is_seq2seq else self.window.size,
        )
        return batcher.run(jobs, torch.inference_mode()(work))

    def _write(self, rows: Sequence[Draft]) -> dict[Generate, Reply]:
        started = time.perf_counter()
        drafts = [draft.restarted() for draft in rows]
        self._check_known(draft.prompt for draft in drafts)
        decoding.decode(self._model, drafts)
        share = (time.perf_counter() - started) / len(rows)
        return {draft.request: draft.reply(share) for draft in drafts}

    def _score(self, rows: Sequence[tuple[Scoring, Scored]]) -> dict[LogProbability, Reply]:
        started = time.perf_counter()
        pieces = [piece for _, piece in rows]
        self._check_known(context + answer for context, answer in pieces)
        found = likelihood.likelihoods(self._model, pieces)
        share = (time.perf_counter() - started) / len(rows)
        for (scoring, _), its_likelihood in zip(rows, found, strict=True):
            scoring.add(its_likelihood, share)
        return {scoring.request: scoring.reply() for scoring, _ in rows if scoring.done}

    def _check_known(self, rows: Iterable[list[int]]) -> None:
        if (highest := max(map(max, rows))) >= len(self._model.get_input_embeddings().weight):
            raise UserError(
                f"The tokenizer has the token {self.tokens.decode([highest])!r}, but {self._name} "
                "has no embedding for it. Save the model or adapter with its resized embeddings."
            )

    def _usual_rows(self) -> int:
        """LLM.int8 picks its outliers across the batch, which moves a log-probability by nats."""
        quantization = self._blueprint.quantization
        return 1 if quantization and quantization.name == INT8.name else MAX_ROWS

    def _can_batch(self, scoring: bool) -> bool:
        """Whether a row's result is the same beside longer rows as alone."""
        if "longrope" in str(getattr(self._config, "rope_parameters", "")):
            return False  # Its positions are scaled by the length of the batch.
        return scoring or self._blueprint.is_seq2seq or decoding.takes(self._model, "position_ids")

    def _context(self) -> int:
        limit = getattr(self._config, "max_position_embeddings", None) or getattr(
            self._config, "max_seq_len", None
        )
        # A tokenizer without a limit reports 1e30.
        trained_with = self._blueprint.tokenizer.model_max_length
        usual = int(trained_with) if not limit and trained_with < 10**7 else None
        return context_size(self._name, self._options.context or usual, limit)

    def _bytes_for_row(self, scoring: bool, prompt: int, answer: int) -> float:
        """An estimate: keys and values, one layer's activations and attention, and the logits."""
        config, width = self._config, prompt + answer
        heads = getattr(config, "num_attention_heads", 1)
        kept_share = (getattr(config, "num_key_value_heads", None) or heads) / heads
        kept = 0 if scoring else 2 * config.num_hidden_layers * config.hidden_size * kept_share
        numbers = width * kept + (width if scoring else prompt) * (
            16 * config.hidden_size + heads * prompt
        )
        logits = config.vocab_size * (width if scoring else 1)
        return float((numbers + logits) * self._placement.dtype.itemsize)
