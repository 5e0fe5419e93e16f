"""What `--model` names: a system, or a backend that the task prompts."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from harness import registry
from harness.backend import Backend
from harness.benchmark import Attempt, Benchmark
from harness.catalogue import ModelEntry, variant_entry
from harness.errors import UserError, unknown
from harness.examples import Prediction
from harness.options import MODEL_PREFIX, Options, Settings, check_names
from harness.record import Call
from harness.requests import LogProbability, Reply, Request
from harness.runner import drive
from harness.serial import Json
from harness.system import System
from harness.task import AnyTask, Steps, Toolkit

T = TypeVar("T")


class Model(ABC):
    """The core's one view of both kinds."""

    Options: type[Options]

    @abstractmethod
    def open(self, tasks: Sequence[AnyTask], settings: Settings) -> None:
        """Check that the model can do the tasks, before any long work starts."""

    @abstractmethod
    def attempt(self, benchmark: Benchmark, inputs: Sequence[Any]) -> Attempt: ...

    def close(self) -> None:  # noqa: B027 (optional to override)
        pass


def find_model(name: str) -> Model:
    catalogue, systems = registry.known_models(), registry.entries("system")
    if name in catalogue:
        return _Prompted(name, catalogue[name].source, catalogue[name], catalogue)
    if name in systems:
        return _Unprompted(name)
    if ":" in name or "/" in name or Path(name, "config.json").is_file():
        return _Prompted(name, name, None, catalogue)
    raise unknown("model", name, [*catalogue, *systems])


def ask(
    model: str, conversations: Sequence[Steps[Prediction[T]]], settings: Settings | None = None
) -> list[Prediction[T]]:
    """Drive prompting generators that belong to no task. Replies are cached; no run is stored."""
    with closing(open_backend(model, settings)) as backend:
        return [solved.prediction for solved in drive(conversations, backend, model)]


def open_backend(model: str, settings: Settings | None = None) -> Backend:
    found = find_model(model)
    if not isinstance(found, _Prompted):
        raise UserError(f"{model} cannot be prompted.")
    check_names(settings or {}, [(MODEL_PREFIX, found.Options)])
    found.open([], settings or {})
    return found.backend


def _prefixed(options: dict[str, Json]) -> dict[str, Json]:
    return {MODEL_PREFIX + name: value for name, value in options.items()}


class _Unprompted(Model):
    def __init__(self, name: str) -> None:
        self.name = name
        self.system_class: type[System] = registry.load("system", name)
        self.Options = self.system_class.Options

    def open(self, tasks: Sequence[AnyTask], settings: Settings) -> None:
        options = self.Options.from_settings(settings, MODEL_PREFIX)
        self.systems = {task: self.system_class(task, options) for task in tasks}

    def attempt(self, benchmark: Benchmark, inputs: Sequence[Any]) -> Attempt:
        task = benchmark.task
        system = self.systems[task]
        own_settings = _prefixed(system.options.model_dump(mode="json"))
        return Attempt(
            model=self.name,
            predictions=system.predict(inputs),
            settings=task.data_settings() | own_settings,
            identity=system.identity(),
            libraries=system.libraries,
        )


class _Prompted(Model):
    def __init__(
        self, name: str, source: str, entry: ModelEntry | None, catalogue: Mapping[str, ModelEntry]
    ) -> None:
        backend, colon, self.target = source.partition(":")
        if not colon:
            raise UserError(f"{source!r} names no backend. Did you mean 'hf:{source}'?")
        if not self.target:
            raise UserError(f"{source!r} names no model after the colon.")
        self.name = name
        self.entry = entry
        self.backend_class: type[Backend] = registry.load("backend", backend)
        self.Options = self.backend_class.Options
        if original := self.backend_class.variant_of:
            derived = variant_entry(backend, self.target, original, catalogue)
            self.target = derived.source.partition(":")[2]
            given = entry.model_dump(exclude_defaults=True, exclude={"source"}) if entry else {}
            options = derived.options | given.get("options", {})
            self.entry = ModelEntry.model_validate(dict(derived) | given | {"options": options})

    def open(self, tasks: Sequence[AnyTask], settings: Settings) -> None:
        defaults = _prefixed(self.entry.options if self.entry else {})
        try:
            check_names(defaults, [(MODEL_PREFIX, self.Options)])
        except UserError as error:
            raise UserError(f"The catalogue's entry for {self.name}: {error}") from None
        options = self.Options.from_settings({**defaults, **settings}, MODEL_PREFIX)
        self.backend = self.backend_class(self.target, options)
        stages = {stage for task in tasks for stage in task.stages}
        for stage in self.backend.named_stages():
            if stage not in stages:
                raise unknown("stage", stage, stages)

    def attempt(self, benchmark: Benchmark, inputs: Sequence[Any]) -> Attempt:
        task, backend = benchmark.task, self.backend
        toolkit = Toolkit(
            backend.count_tokens, backend.spare_tokens, benchmark.metrics, backend.has_likelihoods
        )
        solved = drive([task.solve(input, toolkit) for input in inputs], backend, self.name)
        replies = dict(call for _, calls in solved for call in calls).values()
        own_settings = _prefixed(backend.options.model_dump(mode="json"))
        return Attempt(
            model=self.name,
            predictions=[prediction for prediction, _ in solved],
            settings=task.options.model_dump(mode="json") | own_settings,
            calls=[[self._recorded(*call) for call in calls] for _, calls in solved],
            catalogue=self.entry,
            identity=backend.identity(),
            libraries=backend.libraries,
            counts=dict.fromkeys(["cut_off", *task.count_names], 0),
            prompt_tokens=sum(reply.prompt_tokens for reply in replies),
            reply_tokens=sum(reply.reply_tokens for reply in replies),
            model_seconds=sum(reply.seconds for reply in replies),
        )

    def close(self) -> None:
        self.backend.close()

    def _recorded(self, request: Request, reply: Reply) -> Call:
        text = request.continuation if isinstance(request, LogProbability) else reply.raw
        return Call(request.stage, self.backend.render(request), text, reply.log_probability)
