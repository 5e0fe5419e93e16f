"""The `gguf:` backend, which runs a GGUF file through llama.cpp."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from importlib.metadata import version
from typing import Any

import llama_cpp
import psutil
from pydantic import NonNegativeInt, PositiveInt

from harness import Backend, Footprint, Generate, LogProbability, Reply, Request, UserError
from harness.util import Json, digest, user_path
from harness_plugins.backends.gguf import inference, source
from harness_plugins.backends.gguf.context import Context
from harness_plugins.backends.gguf.model import Model
from harness_plugins.backends.gguf.vocabulary import GgufVocabulary
from harness_plugins.backends.local.files import file_digest
from harness_plugins.backends.local.options import LocalOptions
from harness_plugins.backends.local.tokens import Tokens
from harness_plugins.backends.local.window import ContextWindow, context_size

# Raise it with any change here that can change a reply, so that cached ones are not used.
BEHAVIOUR = 2
ALL_LAYERS = -1
UNQUANTIZED = ("F32", "F16", "BF16", "unstated")


class GgufOptions(LocalOptions):
    threads: PositiveInt | None = None
    gpu_layers: NonNegativeInt | None = None


class GgufBackend(Backend):
    """Reads the file's vocabulary when it is opened, and its weights when they are first needed."""

    cache_name = "harness_plugins.gguf.backend:GgufBackend"
    Options = GgufOptions
    options: GgufOptions
    libraries = ("llama-cpp-python",)

    def __init__(self, target: str, options: GgufOptions) -> None:
        super().__init__(target, options)
        self._files = source.locate(target, options.revision)
        self._header = header = Model(self._files[0], vocabulary_only=True)
        _check_writes_text(header)
        self._bytes = sum(file.stat().st_size for file in self._files)
        source.check_memory(header.name, self._bytes)
        self._fingerprint = self._current_fingerprint()
        asked = ALL_LAYERS if options.gpu_layers is None else options.gpu_layers
        self._gpu_layers = asked if llama_cpp.llama_supports_gpu_offload() else 0
        self._tokens = Tokens(GgufVocabulary(header), options)
        limit = int(header.metadata("{}.context_length") or 0)
        size = context_size(header.name, options.context, limit)
        budget = options.reasoning_budget(may_reason=self._tokens.may_reason)
        self._window = ContextWindow(header.name, size, self._tokens, budget)
        self._model: Model | None = None

    @classmethod
    def footprint(cls, target: str, parameters: int | None, options: Any) -> Footprint | None:
        if not user_path(target).is_file():
            return None
        files = source.locate(target, options.revision)
        return Footprint(parameters or 0, sum(file.stat().st_size for file in files))

    def identity(self) -> dict[str, Json]:
        number_format = self._header.number_format()
        return {
            "model": self._fingerprint,
            "parameters": llama_cpp.llama_model_n_params(self._header.pointer),
            "weight_bytes": self._bytes,
            "quantization": None if number_format in UNQUANTIZED else number_format,
            "dtype": number_format,
            "gpu_layers": self._gpu_layers,
            "context": self._window.size,
            "chat": self._tokens.is_chat,
            **self.options.decoding(may_reason=self._tokens.may_reason),
            "behaviour": BEHAVIOUR,
            "libraries": {name: version(name) for name in self.libraries},
        }

    def generate(self, requests: Sequence[Generate]) -> Iterator[Mapping[Generate, Reply]]:
        generations = self._window.generations(requests)
        with closing(self._context(inference.size_to_generate(generations))) as context:
            yield from inference.generate(context, generations)

    def log_probabilities(
        self, requests: Sequence[LogProbability]
    ) -> Iterator[Mapping[LogProbability, Reply]]:
        scorings = self._window.scorings(requests)
        longest = max(sum(map(len, piece)) for scoring in scorings for piece in scoring.pieces)
        with closing(self._context(longest)) as context:
            yield from inference.score(context, scorings)

    def uses_chat(self, request: Request) -> bool:
        return self._tokens.uses_chat(request)

    def count_tokens(self, text: str) -> int:
        return self._tokens.count(text)

    def spare_tokens(self, request: Request) -> int:
        return self._window.spare_tokens(request)

    def render(self, request: Request) -> str:
        return self._tokens.render(request)

    def close(self) -> None:
        # Freed once no context refers to it: an interrupted run may not have closed its own yet.
        self._model = None

    def _context(self, size: int) -> Context:
        """A context only as large as the requests need. A full one can take many gigabytes."""
        if self._model is None:
            self._model = Model(self._files[0], gpu_layers=self._gpu_layers)
            if self._current_fingerprint() != self._fingerprint:
                raise UserError(f"{self.target} changed during the run. Start it again.")
        return Context(self._model, size, self.options.threads or _cores())

    def _current_fingerprint(self) -> str:
        return digest(*map(file_digest, self._files))


def _check_writes_text(model: Model) -> None:
    architecture = model.metadata("general.architecture")
    if (
        llama_cpp.llama_model_has_encoder(model.pointer)
        or model.metadata("{}.attention.causal") == "false"
        or not model.vocabulary_size
    ):
        raise UserError(f"{model.name} is a {architecture} model. gguf: runs causal ones only.")


def _cores() -> int:
    """llama.cpp's threads spin while they wait, so more of them than cores is very slow."""
    physical: int = psutil.cpu_count(logical=False) or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else physical
    return min(physical, allowed)
