"""One model with one adapter or none: its limits, and its replies."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import torch

from harness import Generate, Json, LogProbability, Reply, Request, UserError
from harness_plugins.hf import decoding, hardware, likelihood, weights
from harness_plugins.hf.batches import Batcher, Job
from harness_plugins.hf.blueprint import Blueprint
from harness_plugins.hf.drafts import Draft
from harness_plugins.hf.options import TransformersOptions
from harness_plugins.hf.tokens import Scored, Tokens

CONTEXT_IF_UNSTATED = 2048
MAX_ROWS = 256

R = TypeVar("R", bound=Request)
Row = TypeVar("Row")


class Engine:
    def __init__(self, blueprint: Blueprint, options: TransformersOptions) -> None:
        self._blueprint = blueprint
        self._options = options
        self._name = blueprint.base.name
        self._config = blueprint.config.get_text_config()
        self._placement = hardware.place(
            self._name, blueprint.parameters, blueprint.config.dtype, options.device, options.dtype
        )
        self.tokens = Tokens(blueprint, options)
        self.context = self._context()
        self._model: Any = None

    def identity(self) -> dict[str, Json]:
        adapter = self._blueprint.adapter
        return {
            "model": self._blueprint.base.fingerprint,
            "adapter": adapter and adapter.fingerprint,
            "parameters": self._blueprint.parameters,
            "device": self._placement.device.type,
            "dtype": hardware.dtype_name_of(self._placement.dtype),
            "context": self.context,
            "chat": self.tokens.is_chat,
        }

    def spare_tokens(self, request: Request) -> int:
        if isinstance(request, LogProbability):
            return self._spare(self._scoring_job(request))
        assert isinstance(request, Generate)
        return self._spare(self._writing_job(request))

    def generate(self, requests: Sequence[Generate]) -> Iterator[dict[Generate, Reply]]:
        return self._answer(list(map(self._writing_job, requests)), self._write, scoring=False)

    def log_probabilities(
        self, requests: Sequence[LogProbability]
    ) -> Iterator[dict[LogProbability, Reply]]:
        return self._answer(list(map(self._scoring_job, requests)), self._score, scoring=True)

    def unload(self) -> None:
        if self._model is not None:
            self._model = None
            self._placement.release_memory()

    def _answer(
        self,
        jobs: Sequence[Job[tuple[R, Row]]],
        work: Callable[[Sequence[tuple[R, Row]]], list[Reply]],
        scoring: bool,
    ) -> Iterator[dict[R, Reply]]:
        def timed(rows: Sequence[tuple[R, Row]]) -> dict[R, Reply]:
            started = time.perf_counter()
            with torch.inference_mode():
                replies = work(rows)
            share = (time.perf_counter() - started) / len(rows)
            return {
                row[0]: replace(reply, seconds=share)
                for row, reply in zip(rows, replies, strict=True)
            }

        for job in jobs:
            if self._spare(job) < 0:
                raise UserError(
                    f"A prompt of {job.prompt_length} tokens and an answer of up to "
                    f"{job.answer_length} do not fit the context of {self._name}, "
                    f"which is {self.context} tokens."
                )
        if self._model is None:
            self._model = weights.load(self._blueprint, self._placement)
        batcher = Batcher(
            budget=self._placement.batch_bytes,
            cost=partial(self._bytes_for_row, scoring),
            max_rows=(self._options.batch_size or MAX_ROWS) if self._can_batch(scoring) else 1,
            max_width=math.inf if self._blueprint.is_seq2seq else self.context,
        )
        return batcher.run(jobs, timed)

    def _write(self, rows: Sequence[tuple[Generate, list[int]]]) -> list[Reply]:
        self._check_known(prompt for _, prompt in rows)
        reasoning = self._options.reasoning_tokens
        drafts = [
            Draft(request, prompt, self.tokens, reasoning, self._room(len(prompt)))
            for request, prompt in rows
        ]
        decoding.decode(self._model, drafts)
        return [draft.reply() for draft in drafts]

    def _score(self, rows: Sequence[tuple[LogProbability, Scored]]) -> list[Reply]:
        scored = [tokens for _, tokens in rows]
        self._check_known(context + answer for context, answer in scored)
        totals = likelihood.log_probabilities(self._model, scored)
        return [
            Reply(log_probability=total, prompt_tokens=len(context), reply_tokens=len(answer))
            for (context, answer), total in zip(scored, totals, strict=True)
        ]

    def _check_known(self, rows: Iterable[list[int]]) -> None:
        if (highest := max(map(max, rows))) >= len(self._model.get_input_embeddings().weight):
            raise UserError(
                f"The tokenizer has the token {self.tokens.decode([highest])!r}, but {self._name} "
                "has no embedding for it. Save the model or adapter with its resized embeddings."
            )

    def _writing_job(self, request: Generate) -> Job[tuple[Generate, list[int]]]:
        prompt = self.tokens.of_prompt(request)
        return Job((request, prompt), len(prompt), request.max_tokens)

    def _scoring_job(self, request: LogProbability) -> Job[tuple[LogProbability, Scored]]:
        scored = self.tokens.of_scored(request)
        return Job((request, scored), len(scored.context), len(scored.continuation))

    def _spare(self, job: Job[Any]) -> int:
        for_answer = self._room(job.prompt_length) - job.answer_length
        # An encoder-decoder has a context for each, and the answer's spare is no use to the prompt.
        if self._blueprint.is_seq2seq and for_answer >= 0:
            return self.context - job.prompt_length
        return for_answer

    def _room(self, prompt_length: int) -> int:
        return self.context if self._blueprint.is_seq2seq else self.context - prompt_length

    def _can_batch(self, scoring: bool) -> bool:
        """Whether a row's result is the same beside longer rows as alone."""
        if "longrope" in str(getattr(self._config, "rope_parameters", "")):
            return False  # Its positions are scaled by the length of the batch.
        return scoring or self._blueprint.is_seq2seq or decoding.takes(self._model, "position_ids")

    def _context(self) -> int:
        asked = self._options.context
        limit = getattr(self._config, "max_position_embeddings", None) or getattr(
            self._config, "max_seq_len", None
        )
        if asked and limit and asked > limit:
            raise UserError(
                f"model.context is {asked}, but {self._name} has only {limit} positions."
            )
        # A tokenizer without a limit reports 1e30.
        trained_with = self._blueprint.tokenizer.model_max_length
        return int(
            asked or limit or (trained_with if trained_with < 10**7 else CONTEXT_IF_UNSTATED)
        )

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
