"""What `--model` names: a system, or a backend that the task prompts."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from harness import options, registry
from harness.adaptation import Adaptation
from harness.backend import Backend
from harness.benchmark import Attempt, Benchmark
from harness.catalogue import ModelEntry, variant_entry
from harness.errors import UserError, unknown
from harness.examples import Prediction
from harness.options import MODEL_PREFIX, Settings, check_names
from harness.overlap import Seen
from harness.record import Call
from harness.requests import LogProbability, Reply, Request
from harness.runner import drive
from harness.serial import Json
from harness.store import systems
from harness.system import System
from harness.task import AnyTask, Steps, Toolkit

T = TypeVar("T")

log = logging.getLogger("harness")


class Model(ABC):
    """The core's one view of both kinds."""

    name: str
    entry: ModelEntry | None
    Options: type[options.Options]
    base: str
    """The name of the model that it goes back to, before any recipe or quantisation."""

    @abstractmethod
    def open(self, tasks: Sequence[AnyTask], settings: Settings) -> None:
        """Check that the model can do the tasks, before any long work starts."""

    @abstractmethod
    def attempt(self, benchmark: Benchmark, inputs: Sequence[Any]) -> Attempt: ...

    def close(self) -> None:  # noqa: B027 (optional to override)
        pass

    @property
    def adaptation(self) -> Adaptation | None:
        return self.entry.adaptations[-1] if self.entry and self.entry.adaptations else None

    @cached_property
    def seen(self) -> Seen:
        return systems.read_seen(self.adaptation.name) if self.adaptation else Seen()

    def task_settings(self, family: str) -> dict[str, Json]:
        """The defaults that it brings to a task."""
        made = self.adaptation
        return made.task_settings if made and made.family == family else {}

    def settings_with(self, settings: Settings, *, located: bool = True) -> Settings:
        """Its defaults under the user's. Paths within a system's folder are whole if `located`."""
        defaults = _prefixed(self.entry.options if self.entry else {})
        try:
            check_names(defaults, [(MODEL_PREFIX, self.Options)])
        except UserError as error:
            raise UserError(f"The catalogue's entry for {self.name}: {error}") from None
        if made := self.adaptation:
            folder = systems.folder_of(made.name) if located else Path()
            paths = {key: (folder / path).as_posix() for key, path in made.files.items()}
            defaults = _prefixed(made.model_settings | paths) | defaults
        return defaults | {k: v for k, v in settings.items() if k.startswith(MODEL_PREFIX)}

    def _options(self, settings: Settings) -> options.Options:
        """Also notes them for the run, with paths that say nothing of where a system lies."""
        movable = self.settings_with(settings, located=False)
        recorded = self.Options.from_settings(movable, MODEL_PREFIX)
        self._recorded_options = _prefixed(recorded.model_dump(mode="json"))
        return self.Options.from_settings(self.settings_with(settings), MODEL_PREFIX)


def find_model(name: str) -> Model:
    catalogue, unprompted = registry.known_models(), registry.entries("system")
    entry = catalogue.get(name)
    source = entry.source if entry else name
    if source in unprompted:
        return _Unprompted(name, source, entry)
    if entry or ":" in name or "/" in name or Path(name, "config.json").is_file():
        return _Prompted(name, source, entry, catalogue)
    raise unknown("model", name, [*catalogue, *unprompted])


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


def _prefixed(values: dict[str, Json]) -> dict[str, Json]:
    return {MODEL_PREFIX + name: value for name, value in values.items()}


class _Unprompted(Model):
    def __init__(self, name: str, source: str, entry: ModelEntry | None) -> None:
        self.name = name
        self.entry = entry
        self.base = self.adaptation.base if self.adaptation else name
        self.system_class: type[System] = registry.load("system", source)
        self.Options = self.system_class.Options

    def open(self, tasks: Sequence[AnyTask], settings: Settings) -> None:
        chosen = self._options(settings)
        self.systems = {task: self.system_class(task, chosen) for task in tasks}

    def attempt(self, benchmark: Benchmark, inputs: Sequence[Any]) -> Attempt:
        task = benchmark.task
        system = self.systems[task]
        started = time.perf_counter()
        predictions = system.predict(inputs)
        return Attempt(
            model=self.name,
            predictions=predictions,
            settings=task.data_settings() | self._recorded_options,
            catalogue=self.entry,
            identity=system.identity(),
            libraries=system.libraries,
            model_seconds=time.perf_counter() - started if self.entry else 0.0,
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
        self.name = self.base = name
        self.entry = entry
        self.backend_class: type[Backend] = registry.load("backend", backend)
        self.Options = self.backend_class.Options
        if original := self.backend_class.variant_of:
            derived = variant_entry(backend, self.target, original, catalogue)
            self.target = derived.source.partition(":")[2]
            given = entry.model_dump(exclude_defaults=True, exclude={"source"}) if entry else {}
            # An adapted system names the revision that it was trained on, if there is one.
            defaults = ({} if self.adaptation else derived.options) | given.get("options", {})
            self.entry = ModelEntry.model_validate(dict(derived) | given | {"options": defaults})
            self.base = derived.parent or name
        if self.adaptation:
            self.base = self.adaptation.base

    def open(self, tasks: Sequence[AnyTask], settings: Settings) -> None:
        self.backend = self.backend_class(self.target, self._options(settings))
        stages = {stage for task in tasks for stage in task.stages}
        for stage in self.backend.named_stages() if tasks else ():
            if stage not in stages and self.adaptation:
                raise UserError(
                    f"{self.name} was trained for the stages of {self.adaptation.task}, "
                    "which this task does not have."
                )
            if stage not in stages:
                raise unknown("stage", stage, stages)

    def attempt(self, benchmark: Benchmark, inputs: Sequence[Any]) -> Attempt:
        task, backend = benchmark.task, self.backend
        toolkit = Toolkit(
            backend.count_tokens, backend.spare_tokens, benchmark.metrics, backend.has_likelihoods
        )
        solved = drive([task.solve(input, toolkit) for input in inputs], backend, self.name)
        answered = dict(call for _, calls in solved for call in calls)
        replies, trained = answered.values(), set(backend.named_stages())
        if trained and (others := sorted({request.stage for request in answered} - trained)):
            log.warning("%s has no adapter of its own for: %s.", self.name, ", ".join(others))
        return Attempt(
            model=self.name,
            predictions=[prediction for prediction, _ in solved],
            settings=task.options.model_dump(mode="json") | self._recorded_options,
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
