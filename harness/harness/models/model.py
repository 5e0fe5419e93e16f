"""One interface for all that `--model` can name, including what recipes have added to it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from harness import options
from harness.backends.backend import Footprint
from harness.metrics.metric import Metric
from harness.models.client import ModelClient
from harness.models.editor_stage import EditorStage
from harness.options import MODEL_PREFIX, SYSTEM_PREFIX, OptionScopes, Settings, check_names
from harness.records.adaptation import Adaptation, Candidate, Editing
from harness.records.catalogue import ModelEntry
from harness.records.predictions import Predictions
from harness.records.setup import PICK
from harness.store import systems
from harness.tasks.contamination import ContaminationIndex
from harness.tasks.searching import handles_of
from harness.tasks.task import AnyTask
from harness.util.errors import UserError, unknown
from harness.util.hashing import Json


class SearchedOptions(options.Options):
    pick: str | None = Field(None, coerce_numbers_to_str=True)


class Model(ABC):
    """A prompted model or a `System`, with the settings and editors that recipes gave it."""

    name: str
    entry: ModelEntry | None
    is_prompted: ClassVar[bool] = False
    target = ""
    """What its backend is given, such as a hub id or a path."""
    Options: type[options.Options]
    base: str
    """The name of the model that it goes back to, before any recipe or quantisation."""
    client: ModelClient | None = None
    """It is set once the model is open, if the model can be prompted."""

    def open(self, tasks: Sequence[AnyTask], settings: Settings) -> None:
        """Check that the model can do the tasks, before any long work starts."""
        # A run records paths relative to the system's folder, so that the system can be moved.
        movable = self.Options.from_settings(
            self.settings_with(settings, located=False), MODEL_PREFIX
        )
        self._recorded = _prefixed(movable.model_dump(mode="json"))
        if picked := self.picked(settings):
            self._recorded[PICK] = picked.name
        editings = self.editings(settings)
        for field in (editing.field for editing in editings):
            if any(field not in handles_of(task).fields for task in tasks):
                raise UserError(f"{self.name} edits the input's {field!r}, which this task lacks.")
        self._open(tasks, self.settings_with(settings))
        self.editor_stages = [
            EditorStage(editing, self.folder, self.client) for editing in editings
        ]

    def predict(
        self, task: AnyTask, metrics: Mapping[str, Metric], inputs: Sequence[Any]
    ) -> Predictions:
        behind = partial(self._predict, task, metrics)
        for stage in reversed(self.editor_stages):
            behind = partial(stage.predict, behind)
        predicted = behind(inputs)
        return replace(predicted, settings={**predicted.settings, **self._recorded})

    def fingerprint(self, task: AnyTask) -> Json:
        """Return everything about the open model that decides a run."""
        editors = [stage.identity() for stage in self.editor_stages]
        return [self.name, self._identity(task), self._recorded, editors]

    @abstractmethod
    def check(self, tasks: Sequence[AnyTask], settings: Settings) -> None:
        """Make those checks of `open` that need no download."""

    @abstractmethod
    def footprint(self, settings: Settings) -> Footprint | None:
        """Return the size of the weights, or None if that cannot be known without a download."""

    @abstractmethod
    def _identity(self, task: AnyTask) -> Json: ...

    @abstractmethod
    def _open(self, tasks: Sequence[AnyTask], settings: Settings) -> None: ...

    @abstractmethod
    def _predict(
        self, task: AnyTask, metrics: Mapping[str, Metric], inputs: Sequence[Any]
    ) -> Predictions: ...

    def close(self) -> None:
        if self.client:
            self.client.close()

    @property
    def adaptation(self) -> Adaptation | None:
        return self.entry.adaptations[-1] if self.entry and self.entry.adaptations else None

    @property
    def folder(self) -> Path:
        return systems.folder_of(self.adaptation.name if self.adaptation else self.name)

    @cached_property
    def seen(self) -> ContaminationIndex:
        return (
            systems.read_contamination_index(self.adaptation.name)
            if self.adaptation
            else ContaminationIndex()
        )

    def option_scopes(self) -> OptionScopes:
        is_searched = self.adaptation and self.adaptation.search
        return [
            (MODEL_PREFIX, self.Options),
            *[(SYSTEM_PREFIX, SearchedOptions)] * bool(is_searched),
        ]

    def picked(self, settings: Settings) -> Candidate | None:
        if not (search := self.adaptation and self.adaptation.search):
            return None
        name = SearchedOptions.from_settings(settings, SYSTEM_PREFIX).pick or search.kept
        candidates = {candidate.name: candidate for candidate in search.candidates}
        if name not in candidates:
            raise unknown(f"candidate of {self.name}", name, candidates)
        return candidates[name]

    def task_settings(self, family: str, settings: Settings) -> dict[str, Json]:
        """Return the default task settings that recipes gave it for this family of tasks."""
        made, picked = self.adaptation, self.picked(settings)
        if made and made.lever == "prompt" and made.family != family:
            raise UserError(f"{self.name} has prompts for {made.task}, and for no other task.")
        if not made or made.family != family:
            return {}
        return made.task_settings_for(picked.name if picked else None)

    def editings(self, settings: Settings) -> list[Editing]:
        made, picked = self.adaptation, self.picked(settings)
        own = [picked.editing] if picked and picked.editing else []
        return [*own, *(made.editings if made else ())]

    def settings_with(self, settings: Settings, *, located: bool = True) -> Settings:
        """Return its default settings, overridden by the user's.

        Paths within an adapted system's folder start with that folder if `located` is set.
        """
        defaults = _prefixed(self.entry.options if self.entry else {})
        try:
            check_names(defaults, [(MODEL_PREFIX, self.Options)])
        except UserError as error:
            raise UserError(f"The catalogue's entry for {self.name}: {error}") from None
        if made := self.adaptation:
            folder = self.folder if located else Path()
            paths = {key: (folder / path).as_posix() for key, path in made.files.items()}
            defaults = _prefixed(made.model_settings | paths) | defaults
        if self.entry and self.entry.base and "chat" in self.Options.model_fields:
            defaults = _prefixed({"chat": False}) | defaults
        return defaults | {k: v for k, v in settings.items() if k.startswith(MODEL_PREFIX)}


def _prefixed(values: dict[str, Json]) -> dict[str, Json]:
    return {MODEL_PREFIX + name: value for name, value in values.items()}
