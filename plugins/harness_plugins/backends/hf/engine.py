"""Running one model, with one adapter or none."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple, TypeVar

from harness import Generate, LogProbability, Reply, UserError
from harness.util import Json
from harness_plugins.backends.hf import adapters, hardware, linear, weights
from harness_plugins.backends.hf.model_spec import ModelSpec
from harness_plugins.backends.hf.options import TransformersOptions
from harness_plugins.backends.hf.packed.architectures import longest_packed
from harness_plugins.backends.hf.packed.inference import PackedPath
from harness_plugins.backends.hf.plain.inference import PlainPath
from harness_plugins.backends.hf.quantization import INT8
from harness_plugins.backends.hf.vocabulary import TransformersVocabulary
from harness_plugins.backends.local.tokens import Ids, Tokens
from harness_plugins.backends.local.window import ContextWindow

MAX_ROWS = 256

T = TypeVar("T")


class _Loaded(NamedTuple):
    packed: PackedPath
    plain: PlainPath
    embeddings: int


class Engine:
    """Loads the weights on first use, and gives each request to the packed or the plain path."""

    def __init__(self, spec: ModelSpec, options: TransformersOptions) -> None:
        self._spec = spec
        self._options = options
        self._name = spec.base.name
        self._placement = hardware.place(
            self._name, spec.bytes_in, spec.config.dtype, options.device, options.dtype
        )
        self.tokens = Tokens(TransformersVocabulary(spec), options)
        context = spec.context(options.context)
        budget = options.reasoning_budget(may_reason=self.tokens.may_reason)
        self.window = ContextWindow(self._name, context, self.tokens, budget, spec.is_seq2seq)
        # LLM.int8 picks its outliers across a pass, which moves a log-probability by nats.
        self._is_int8 = bool(spec.quantization and spec.quantization.name == INT8.name)
        self._rows = options.batch_size or (1 if self._is_int8 else MAX_ROWS)
        adapter = spec.adapter
        can_pack = not self._is_int8 and (adapter is None or adapters.treats_tokens_apart(adapter))
        self._longest_packed = longest_packed(spec.config) if can_pack else 0
        self._loaded: _Loaded | None = None

    def identity(self) -> dict[str, Json]:
        adapter, quantization = self._spec.adapter, self._spec.quantization
        return {
            "model": self._spec.base.fingerprint,
            "adapter": adapter and adapter.fingerprint,
            "parameters": self._spec.parameters,
            "weight_bytes": self._placement.weight_bytes,
            "quantization": quantization and quantization.name,
            "device": self._placement.device.type,
            "dtype": hardware.dtype_name_of(self._placement.dtype),
            "context": self.window.size,
            "chat": self.tokens.is_chat,
            "batch_size": self._options.batch_size if self._is_int8 else None,
        }

    def generate(self, requests: Sequence[Generate]) -> Iterator[dict[Generate, Reply]]:
        generations = self.window.generations(requests)
        loaded = self._load(generation.prompt for generation in generations)
        # A model that reasons outgrows the memory planned for its answer, and takes more rounds.
        while generations := [generation for generation in generations if not generation.done]:
            packed, plain = self._by_path(
                {one: len(one.prompt) + one.planned_tokens for one in generations}
            )
            for done in chain(loaded.packed.generate(packed), loaded.plain.generate(plain)):
                yield {generation.request: generation.reply() for generation in done}

    def log_probabilities(
        self, requests: Sequence[LogProbability]
    ) -> Iterator[dict[LogProbability, Reply]]:
        parts = [part for scoring in self.window.scorings(requests) for part in scoring.parts()]
        loaded = self._load(ids for part in parts for ids in part.piece if ids)
        packed, plain = self._by_path({part: sum(map(len, part.piece)) for part in parts})
        for done in chain(loaded.packed.score(packed), loaded.plain.score(plain)):
            scorings = (part.scoring for part in done if part.scoring.done)
            yield {scoring.request: scoring.reply() for scoring in scorings}

    def unload(self) -> None:
        if self._loaded is not None:
            self._loaded = None
            self._placement.release_memory()

    def _load(self, to_read: Iterable[Ids]) -> _Loaded:
        if self._loaded is None:
            model = weights.load(self._spec, self._placement)
            adapter = self._spec.adapter
            is_only_called = adapter is None or adapters.only_calls_its_base(adapter)
            # Of the other architectures, some read their layers' weights.
            linear.speed_up(model, rearrange=is_only_called and self._longest_packed > 0)
            self._loaded = _Loaded(
                PackedPath(model, self._placement, self._rows),
                PlainPath(model, self._placement, self._rows, self.window.size),
                embeddings=len(model.get_input_embeddings().weight),
            )
        if (highest := max(map(max, to_read), default=0)) >= self._loaded.embeddings:
            raise UserError(
                f"The tokenizer has the token {self.tokens.decode([highest])!r}, but {self._name} "
                "has no embedding for it. Save the model or adapter with its resized embeddings."
            )
        return self._loaded

    def _by_path(self, sizes: Mapping[T, int]) -> tuple[list[T], list[T]]:
        packed = [item for item, size in sizes.items() if size <= self._longest_packed]
        return packed, [item for item, size in sizes.items() if size > self._longest_packed]
