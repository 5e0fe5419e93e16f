"""What `--model` names: a system, or a backend that the task prompts."""

import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from harness import registry
from harness.backends.backend import Backend, Footprint
from harness.backends.requests import Steps
from harness.data.example import Prediction
from harness.metrics.metric import Metric
from harness.models.client import ModelClient
from harness.models.model import Model
from harness.options import MODEL_PREFIX, Settings, check_names
from harness.records.catalogue import ModelEntry, variant_entry
from harness.records.predictions import Predictions
from harness.store.catalogue import known_models
from harness.store.run_ids import reported_of
from harness.tasks.system import BackendSystem, System
from harness.tasks.task import AnyTask, data_settings
from harness.util.errors import UserError, unknown
from harness.util.hashing import Json

T = TypeVar("T")

FLOAT32_BYTES = 4

log = logging.getLogger("harness")


def find_model(name: str) -> Model:
    catalogue, unprompted = known_models(), registry.entries("system")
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
    """Run generators like `Task.solve` on a model, without a task, and return their predictions.

    The replies are cached, and no run is stored.
    """
    with closing(open_model(model, settings)) as client:
        return [solved.prediction for solved in client.solve(conversations)]


def open_model(model: str, settings: Settings | None = None) -> ModelClient:
    """Open the model that `--model` would name, to send it requests from a metric or a recipe."""
    found = find_model(model)
    if not isinstance(found, _Prompted):
        raise UserError(f"{model} cannot be prompted.")
    check_names(settings or {}, [(MODEL_PREFIX, found.Options)])
    found.open([], settings or {})
    return found.client


def open_backend(model: str, settings: Settings | None = None) -> Backend:
    """Open a model and return its backend. Requests that go straight to it are not cached."""
    return open_model(model, settings).backend


class _Unprompted(Model):
    def __init__(self, name: str, source: str, entry: ModelEntry | None) -> None:
        self.name = name
        self.entry = entry
        self.base = self.adaptation.base if self.adaptation else name
        self.system_class: type[System] = registry.load("system", source)
        self.Options = self.system_class.Options

    def check(self, tasks: Sequence[AnyTask], settings: Settings) -> None:
        self.open(tasks, settings)

    def footprint(self, settings: Settings) -> Footprint:
        parameters = (self.entry.size or 0) if self.entry else 0
        return Footprint(parameters, FLOAT32_BYTES * parameters)

    def _identity(self, task: AnyTask) -> Json:
        return [self.systems[task].identity(), reported_of(self.entry)]

    def _open(self, tasks: Sequence[AnyTask], settings: Settings) -> None:
        chosen = self.Options.from_settings(settings, MODEL_PREFIX)
        self.systems = {task: self.system_class(task, chosen) for task in tasks}

    def _predict(
        self, task: AnyTask, metrics: Mapping[str, Metric], inputs: Sequence[Any]
    ) -> Predictions:
        system = self.systems[task]
        if isinstance(system, BackendSystem):
            entry = self.entry or ModelEntry(name=self.name, source=self.name)
            # A sweep holds all its systems, and needs the weights of only one.
            with closing(ModelClient(self.name, entry, {}, system.backend)) as client:
                predicted = client.as_predictions(client.solve(list(map(system.solve, inputs))), {})
        else:
            started = time.perf_counter()
            predictions = system.predict(inputs)
            seconds = time.perf_counter() - started if self.entry else 0.0
            predicted = Predictions(self.name, predictions, {}, own_seconds=seconds)
        return replace(
            predicted,
            settings=data_settings(task),
            catalogue=self.entry,
            identity=system.identity(),
            libraries=system.libraries,
        )


class _Prompted(Model):
    is_prompted = True
    client: ModelClient

    def __init__(
        self, name: str, source: str, entry: ModelEntry | None, catalogue: Mapping[str, ModelEntry]
    ) -> None:
        prefix = registry.BUILT_IN if source.startswith(registry.BUILT_IN) else ""
        backend, colon, self.target = source.removeprefix(prefix).partition(":")
        if not colon:
            raise UserError(f"{source!r} names no backend. Did you mean 'hf:{source}'?")
        if not self.target:
            raise UserError(f"{source!r} names no model after the colon.")
        self.name = self.base = name
        self.entry = entry
        self.backend_class: type[Backend] = registry.load("backend", prefix + backend)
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

    def check(self, tasks: Sequence[AnyTask], settings: Settings) -> None:
        self.picked(settings)
        self.Options.from_settings(self.settings_with(settings), MODEL_PREFIX)

    def footprint(self, settings: Settings) -> Footprint | None:
        chosen = self.Options.from_settings(self.settings_with(settings), MODEL_PREFIX)
        return self.backend_class.footprint(
            self.target, self.entry.size if self.entry else None, chosen
        )

    def _identity(self, task: AnyTask) -> Json:
        return [self.client.backend.identity(), reported_of(self.entry)]

    def _open(self, tasks: Sequence[AnyTask], settings: Settings) -> None:
        chosen = self.Options.from_settings(settings, MODEL_PREFIX)
        # Opened again for another task, it keeps the weights that it has loaded.
        if self.client and self.client.backend.options == chosen:
            backend = self.client.backend
        else:
            self.close()
            backend = self.backend_class(self.target, chosen)
        entry = self.entry or ModelEntry(name=self.name, source=self.name)
        self.client = ModelClient(self.name, entry, settings, backend, self._has_learnt(tasks))
        stages = {stage for task in tasks for stage in task.stages}
        for stage in backend.named_stages() if tasks else ():
            if stage not in stages and self.adaptation:
                raise UserError(
                    f"{self.name} was trained for the stages of {self.adaptation.task}, "
                    "which this task does not have."
                )
            if stage not in stages:
                raise unknown("stage", stage, stages)

    def _has_learnt(self, tasks: Sequence[AnyTask]) -> bool:
        # `pretrain` trains on no answers, and only passes on the task settings of its parent.
        taught = [
            made.family
            for made in (self.entry.adaptations if self.entry else ())
            if made.lever == "model" and made.task_settings and made.recipe != "pretrain"
        ]
        return any(all(_is_of(family, task) for task in tasks) for family in taught if tasks)

    def _predict(
        self, task: AnyTask, metrics: Mapping[str, Metric], inputs: Sequence[Any]
    ) -> Predictions:
        client = replace(self.client, is_trained=self._has_learnt([task]))
        backend, predicted = client.backend, client.predict(task, metrics, inputs)
        trained = set(backend.named_stages())
        if trained and (others := sorted({r.stage for r in predicted.replies} - trained)):
            log.warning("%s has no adapter of its own for: %s.", self.name, ", ".join(others))
        return replace(
            predicted,
            settings=task.options.model_dump(mode="json"),
            catalogue=self.entry,
            identity=backend.identity(),
            libraries=backend.libraries,
            counts=dict.fromkeys(["cut_off", *task.count_names], 0),
        )


def _is_of(family: str, task: AnyTask) -> bool:
    if own := task.family or task.name:
        return own == family
    names = registry.entries("task").keys() & {family, registry.BUILT_IN + family}
    return any(registry.load("task", name) is type(task) for name in names)
