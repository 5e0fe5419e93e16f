"""The backends for transformers models, in full precision or quantised by bitsandbytes."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Any, ClassVar, TypeVar

from harness import Backend, Footprint, Generate, LogProbability, Reply, Request
from harness.util import Json
from harness_plugins.backends.hf import footprint
from harness_plugins.backends.hf.adapters import adapter_for, base_and_adapter
from harness_plugins.backends.hf.engine import Engine
from harness_plugins.backends.hf.model_spec import ModelSpec
from harness_plugins.backends.hf.options import TransformersOptions
from harness_plugins.backends.hf.quantization import INT8, NF4, Quantization

# Raise it with any change here that can change a reply, so that cached ones are not used.
BEHAVIOUR = 4

R = TypeVar("R", bound=Request)


class TransformersBackend(Backend):
    """Sends each request to the engine that has the adapter for the request's stage."""

    cache_name = "harness_plugins.hf.backend:TransformersBackend"
    Options = TransformersOptions
    options: TransformersOptions
    libraries: tuple[str, ...] = ("torch", "transformers", "tokenizers", "peft")
    quantize: ClassVar[Quantization | None] = None

    def __init__(self, target: str, options: TransformersOptions) -> None:
        super().__init__(target, options)
        base, adapter = base_and_adapter(target, options.revision)
        if options.adapter:
            adapter = adapter_for(base, options.adapter)
        spec = ModelSpec(base, adapter, self.quantize)
        if spec.quantization and spec.quantization.is_bitsandbytes:
            self.libraries += ("bitsandbytes",)
        self._default = Engine(spec, options)
        self._of_stage = {
            stage: Engine(ModelSpec(base, adapter_for(base, name), self.quantize), options)
            for stage, name in options.adapters.items()
        }

    @classmethod
    def footprint(cls, target: str, parameters: int | None, options: Any) -> Footprint | None:
        return footprint.of(target, parameters, options.dtype, cls.quantize)

    def identity(self) -> dict[str, Json]:
        return self._default.identity() | {
            "stages": {stage: engine.identity() for stage, engine in self._of_stage.items()},
            **self.options.decoding(may_reason=self._default.tokens.may_reason),
            "behaviour": BEHAVIOUR,
            "libraries": {name: version(name) for name in self.libraries},
        }

    def generate(self, requests: Sequence[Generate]) -> Iterator[Mapping[Generate, Reply]]:
        for engine, its_requests in self._by_engine(requests):
            yield from engine.generate(its_requests)

    def log_probabilities(
        self, requests: Sequence[LogProbability]
    ) -> Iterator[Mapping[LogProbability, Reply]]:
        for engine, its_requests in self._by_engine(requests):
            yield from engine.log_probabilities(its_requests)

    def uses_chat(self, request: Request) -> bool:
        return self._engine(request).tokens.uses_chat(request)

    def named_stages(self) -> Collection[str]:
        return self._of_stage.keys()

    def count_tokens(self, text: str) -> int:
        return self._default.tokens.count(text)

    def spare_tokens(self, request: Request) -> int:
        return self._engine(request).window.spare_tokens(request)

    def render(self, request: Request) -> str:
        return self._engine(request).tokens.render(request)

    def close(self) -> None:
        self._unload_all_but(None)

    def _engine(self, request: Request) -> Engine:
        return self._of_stage.get(request.stage, self._default)

    def _by_engine(self, requests: Sequence[R]) -> Iterator[tuple[Engine, list[R]]]:
        """Group requests by engine, and keep only the current engine's model in memory.

        Reloading is exact even if adapters change the embeddings, which swapping them is not.
        """
        groups: dict[Engine, list[R]] = defaultdict(list)
        for request in requests:
            groups[self._engine(request)].append(request)
        for engine, its_requests in groups.items():
            self._unload_all_but(engine)
            yield engine, its_requests

    def _unload_all_but(self, needed: Engine | None) -> None:
        for engine in (self._default, *self._of_stage.values()):
            if engine is not needed:
                engine.unload()


class FourBitBackend(TransformersBackend):
    cache_name = "harness_plugins.hf.backend:FourBitBackend"
    variant_of = "hf"
    quantize = NF4


class EightBitBackend(TransformersBackend):
    cache_name = "harness_plugins.hf.backend:EightBitBackend"
    variant_of = "hf"
    quantize = INT8
