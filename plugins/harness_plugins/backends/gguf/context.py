"""A llama.cpp context: the KV cache of several sequences, which share their prefixes."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from harness import UserError
from harness_plugins.backends.gguf.model import Model
from harness_plugins.backends.local.tokens import common_length

BATCH_TOKENS = 256
MAX_ROWS = 16
# Prompts are read into this sequence, and copied from it to the rows.
READER = MAX_ROWS
NO_ROOM = 1

Logits = NDArray[np.float32]


class ContextFullError(Exception):
    """The KV cache has no room for another token."""


class Step(NamedTuple):
    """One token of a batch. A row is one sequence."""

    row: int
    position: int
    token: int
    wants_logits: bool = True


class Context:
    def __init__(self, model: Model, size: int, threads: int) -> None:
        self._model = model
        settings = llama_cpp.llama_context_default_params()
        settings.n_ctx = max(size, BATCH_TOKENS)  # llama.cpp aborts with less than a token a row.
        settings.n_batch = settings.n_ubatch = BATCH_TOKENS
        settings.n_seq_max = MAX_ROWS + 1
        settings.kv_unified = True
        settings.n_threads = settings.n_threads_batch = threads
        if model.number_format() == "F32":
            # Else keys and values would be the only thing in half precision.
            settings.type_k = settings.type_v = llama_cpp.GGML_TYPE_F32
            settings.flash_attn_type = llama_cpp.LLAMA_FLASH_ATTN_TYPE_DISABLED
        self._pointer: Any = llama_cpp.llama_init_from_model(model.pointer, settings)
        if not self._pointer:
            raise model.failure(f"cannot hold a context of {size} tokens")
        self._memory: Any = llama_cpp.llama_get_memory(self._pointer)
        self._batch: Any = llama_cpp.llama_batch_init(BATCH_TOKENS, 0, 1)
        self._read: list[int] = []

    def read(self, ids: Sequence[int], logits_from: int) -> Iterator[Logits]:
        """Prefill `ids`, reusing the last prompt's prefix, and yield logits from that position."""
        kept = min(common_length(self._read, ids), logits_from)
        # A recurrent model cannot go back to an earlier position.
        if not llama_cpp.llama_memory_seq_rm(self._memory, READER, kept, -1):
            llama_cpp.llama_memory_seq_rm(self._memory, READER, -1, -1)
            kept = 0
        self._read = []
        steps = [Step(READER, at, ids[at], at >= logits_from) for at in range(kept, len(ids))]
        for start in range(0, len(steps), BATCH_TOKENS):
            yield from self.step(steps[start : start + BATCH_TOKENS])
        self._read = list(ids)

    def start_row(self, row: int) -> None:
        """Start a sequence from the prompt that was read last, sharing its KV cache."""
        llama_cpp.llama_memory_seq_cp(self._memory, READER, row, -1, -1)

    def end_row(self, row: int) -> None:
        llama_cpp.llama_memory_seq_rm(self._memory, row, -1, -1)

    def step(self, steps: Sequence[Step]) -> Iterator[Logits]:
        """Run one batch, and yield the wanted logits. Each is valid only until the next step."""
        batch = self._batch
        batch.n_tokens = len(steps)
        for at, step in enumerate(steps):
            batch.token[at], batch.pos[at] = step.token, step.position
            batch.n_seq_id[at], batch.seq_id[at][0] = 1, step.row
            batch.logits[at] = step.wants_logits
        status = llama_cpp.llama_decode(self._pointer, batch)
        if status == NO_ROOM:
            raise ContextFullError
        if status:
            raise self._model.failure("cannot be run")
        for at, step in enumerate(steps):
            if step.wants_logits:
                yield self._logits(at)

    def close(self) -> None:
        llama_cpp.llama_batch_free(self._batch)
        llama_cpp.llama_free(self._pointer)

    def _logits(self, at: int) -> Logits:
        pointer = llama_cpp.llama_get_logits_ith(self._pointer, at)
        logits: Logits = np.ctypeslib.as_array(pointer, (self._model.vocabulary_size,))
        if not np.isfinite(logits.max()):
            raise UserError(f"{self._model.name} computes NaN or infinity. Is the file damaged?")
        return logits
