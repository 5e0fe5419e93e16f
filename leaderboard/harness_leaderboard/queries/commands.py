"""The commands that repeat a run, or make the run that it lacks for a comparison."""

import re
import shlex
from collections.abc import Mapping
from itertools import chain, count
from typing import NamedTuple

from harness import Adaptation, ModelEntry, Run
from harness.analysis import MODELS_OWN, PICK, RunInfo, parent_pick, parent_settings
from harness.evaluation import Drift, Today, settings_for
from harness.options import OPERATIONAL
from harness.records import absolute_source, command_line
from harness.util import Json, redacted


class Script(NamedTuple):
    lines: list[str]
    changes: list[str]
    """A sentence for each thing that is no longer as it was, and that the lines cannot undo."""

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


class Commands:
    """Writes the commands for one page, and gives no two new systems the same name."""

    def __init__(self, catalogue: Mapping[str, ModelEntry]) -> None:
        self._catalogue = catalogue
        self._names = {name.casefold() for name in catalogue}
        self._today = Today()

    def repeating(self, run: Run) -> Script:
        """The commands that give the same run again."""
        asked = run.invocation
        if asked.verb == "import":
            return Script([shlex.join(["harness", "import", asked.path, "--name", run.model])], [])
        drift, script, model = self._today.of_run(run), Script([], []), run.model
        if run.adaptations:
            model = self._restored(run, script)
        elif source := RunInfo(run, self._catalogue).new_source:
            script.changes.append(f"{model} stood for {run.source}, and now stands for {source}.")
        elif self._has_other_options(run):
            script.changes.append(f"The options of {model} in the catalogue have changed.")
        script.lines.append(
            _scoring(run, drift) if asked.verb == "score" else _run(run, drift, model)
        )
        script.changes.extend(drift.changes.values())
        return Script(script.lines, list(dict.fromkeys(script.changes)))

    def changes(self, run: Run) -> dict[str, str]:
        """What keeps any model from being run like `run` today, by the name of what changed."""
        drifts = (self._of_step(run, step) for step in range(len(run.adaptations)))
        found = (drift.changes.items() for drift in (*drifts, self._today.of_run(run)))
        return dict(chain.from_iterable(found))

    def for_counterpart(self, run: Run, model: str) -> Script:
        """The commands that use `model` as the run's was used, and that one again if need be."""
        lines, changes = self._alike(run, model, is_own=False), self.changes(run)
        if changes and run.invocation.verb == "run":
            own = run.adaptations[0].parent if run.adaptations else run.model
            lines += self._alike(run, own, is_own=True)
        return Script(lines, list(changes.values()))

    def for_parent(self, info: RunInfo) -> Script:
        """The commands that run an adapted system's parent with the system's own setup."""
        run, (*earlier, made) = info.run, info.run.adaptations
        wanted = parent_settings(info) | {PICK: parent_pick(info)}
        drift = self._today.in_place_of(run, wanted, earlier)
        settings = _for_another(made.parent, drift.settings) | {PICK: wanted[PICK]}
        lines = [_run(run, drift._replace(settings=settings), made.parent)]
        if drift.changes:
            lines += self.repeating(run).lines
        changes, today = list(drift.changes.values()), self._catalogue.get(made.parent)
        # Training can change the backend, as QLoRA does, but not what the backend is given.
        target = run.source.partition(":")[2]
        if today and run.has_text and not redacted(absolute_source(today.source)).endswith(target):
            changes.append(f"{made.name} was made from {target}, which {made.parent} no longer is.")
        return Script(lines, changes)

    def _restored(self, run: Run, script: Script) -> str:
        """Adds the lines that make a run's system again if it is gone, and returns its name."""
        model = run.adaptations[0].parent
        if self._is_as_it_was(run.model, run.adaptations[-1]):
            return run.model
        for step, made in enumerate(run.adaptations):
            if self._is_as_it_was(made.name, made):
                model = made.name
                continue
            drift, name = self._of_step(run, step), self._free(made.name)
            script.lines.append(_adapt(made, drift, model, name))
            script.changes.extend(drift.changes.values())
            if name != made.name:
                script.changes.append(f"{made.name} is now another system, so this makes {name}.")
            model = name
        return model

    def _has_other_options(self, run: Run) -> bool:
        then, today = run.catalogue, self._catalogue.get(run.model)
        if not (then and today and run.has_text and today.source == then.source):
            return False
        return bool(redacted(today.options) != then.options)

    def _is_as_it_was(self, name: str, made: Adaptation) -> bool:
        entry = self._catalogue.get(name)
        return bool(entry and entry.adaptations and entry.adaptations[-1].created == made.created)

    def _alike(self, run: Run, model: str, *, is_own: bool) -> list[str]:
        def adjusted(drift: Drift, start: str = model) -> Drift:
            return drift if is_own else drift._replace(settings=_for_another(start, drift.settings))

        lines = []
        for step, made in enumerate(run.adaptations):
            drift, parent = self._of_step(run, step), model
            if not (model := self._made_alike(made, parent, drift)):
                model = self._free(
                    re.sub(r"[\W_]+", "-", f"{parent}-{made.recipe}")[-55:].strip("-")
                )
                lines.append(_adapt(made, adjusted(drift), parent, model))
        if run.invocation.verb == "import":
            settings = {
                key: value for key, value in run.settings.items() if key in ("shots", "chat")
            }
            return [_run(run, Drift(run.task, settings, {}), model)]
        return [*lines, _run(run, adjusted(self._today.of_run(run)), model)]

    def _made_alike(self, made: Adaptation, parent: str, drift: Drift) -> str:
        """The name of a system that today's command would only make a second time, if any."""
        same = {"recipe", "task", "settings", "task_settings"}
        for name, entry in self._catalogue.items():
            for other in entry.adaptations[-1:]:
                has_its_data = (
                    other.training_data == drift.training_data
                    if "training_data" in drift.changes
                    else other.data == made.data
                )
                is_alike = all(getattr(other, field) == getattr(made, field) for field in same)
                if other.parent == parent and has_its_data and is_alike:
                    return name
        return ""

    def _of_step(self, run: Run, step: int) -> Drift:
        steps = run.adaptations
        return self._today.of_adaptation(steps[step], steps[:step])

    def _free(self, name: str) -> str:
        names = chain([name], (f"{name[:55]}-{number}" for number in count(2)))
        free = next(name for name in names if name.casefold() not in self._names)
        self._names.add(free.casefold())
        return free


def how_it_was_made(made: Adaptation) -> str:
    """The `adapt` command as it was typed."""
    typed = Drift(made.asked["task"], made.asked["settings"], {})
    return _adapt(made, typed, made.parent, made.name)


def _for_another(model: str, settings: Mapping[str, Json]) -> dict[str, Json]:
    own = [key for key in settings if key.startswith(MODELS_OWN) or key in OPERATIONAL]
    return settings_for(model, {key: settings[key] for key in settings if key not in own})


def _run(run: Run, drift: Drift, model: str) -> str:
    asked = run.invocation
    flags = {"task": drift.task, "model": model, "split": asked.split, "limit": asked.limit}
    return command_line("run", flags, drift.settings)


def _scoring(run: Run, drift: Drift) -> str:
    asked = run.invocation
    flags = {"task": drift.task, "predictions": asked.path, "name": run.model}
    extent = {"partial": "partial" in run.unranked, "split": asked.split}
    return command_line("score", flags | extent, drift.settings)


def _adapt(made: Adaptation, drift: Drift, parent: str, name: str) -> str:
    flags = {"task": drift.task, "model": parent, "recipe": made.recipe, "name": name}
    return command_line("adapt", flags | {"split": made.asked["split"]}, drift.settings)
