"""How a task has changed since a run or an adapted system was made with it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from harness import registry
from harness.models.resolve import find_model
from harness.options import MODEL_PREFIX, is_taken, single_settings
from harness.records.adaptation import Adaptation
from harness.records.commands import assignments
from harness.records.labels import sides
from harness.records.run import Run
from harness.records.setup import PICK, STAND_IN, Setup, differences, flattened
from harness.registry.manager import BUILT_IN
from harness.registry.resolve import find_metric, open_tasks
from harness.registry.stored import task_to_type
from harness.tasks.columns import column_digests
from harness.tasks.files import LocalData
from harness.tasks.task import AnyTask
from harness.tasks.training import training_defaults
from harness.tasks.training_data import examples_digest, training_digest
from harness.util.errors import UserError
from harness.util.hashing import Json, digest
from harness.util.paths import user_path

FOLDERS_DEEP = 3


class Drift(NamedTuple):
    """The arguments that repeat an earlier command today, and the changes that they cannot undo."""

    task: str
    """The value for `--task`."""
    settings: dict[str, Json]
    """The settings that were typed, and those that undo later edits of the task."""
    changes: dict[str, str]
    """A sentence for each change that no setting undoes, by the name of what has changed."""
    training_data: str | None = None
    """Today's digest of the training examples, if some were read then and it is known."""


class _Then(NamedTuple):
    """What a command asked for, and the settings that it came to."""

    record: Run | Adaptation
    task: str
    split: str | None
    typed: Mapping[str, Json]
    wanted: Mapping[str, Json]
    recipes: Sequence[Adaptation]


class _Opened:
    """Today's task, which reads each of its files once."""

    def __init__(self, task: AnyTask) -> None:
        self.task = task
        self.is_local = isinstance(task, LocalData) and task.has_only_local_data()

    @cached_property
    def data(self) -> dict[str, Json]:
        examples = self.task.examples()
        columns, unused = column_digests(examples)
        data = examples_digest(self.task, examples)
        return {"data": data, "columns": columns, "unused_columns": unused}

    @cached_property
    def training_data(self) -> str | None:
        return training_digest(self.task) if self.is_local else None


class Today:
    """Finds out how tasks have changed since runs and adapted systems were made with them.

    It opens installed tasks and task files, and reads only data that is on this machine.
    """

    def __init__(self) -> None:
        self._tasks: dict[str, _Opened] = {}

    def of_run(self, run: Run) -> Drift:
        """Return what has changed for a run."""
        return self.in_place_of(run, flattened(run.settings), run.adaptations)

    def in_place_of(
        self, run: Run, wanted: Mapping[str, Json], recipes: Sequence[Adaptation]
    ) -> Drift:
        """Return what has changed, for running another model on the task of `run`.

        That model was made by `recipes`, and is to run with the `wanted` settings.
        """
        asked = run.invocation
        # A copy without text has stand-ins, which no command can give.
        known = {k: v for k, v in wanted.items() if run.has_text or not STAND_IN.search(str(v))}
        task = task_to_type(run)
        return self._drift(_Then(run, task, asked.split, asked.settings, known, recipes))

    def of_adaptation(self, made: Adaptation, earlier: Sequence[Adaptation]) -> Drift:
        """Return what has changed for an adapted system, whose parent had `earlier` recipes."""
        task, split, typed = (made.asked[key] for key in ("task", "split", "settings"))
        wanted = flattened(made.task_settings) | {PICK: typed.get(PICK)}
        return self._drift(_Then(made, task, split, typed, wanted, earlier))

    def _drift(self, then: _Then) -> Drift:
        typed = dict(then.typed)
        if then.task.lower().endswith(".toml"):
            if not (found := self._located(then.task, then.record.task)):
                return Drift(then.task, typed, {"task": f"The task file {then.task} is not here."})
            then = then._replace(task=found)
        elif then.task.removeprefix(BUILT_IN) not in registry.entries("task"):
            return Drift(then.task, typed, {})
        # The old settings may not suit the task any more, as when a column or a label is gone.
        with suppress(UserError):
            edited = _edits(then.wanted, self._opened_for(then, typed).task)
            return self._given(then, typed | {name: then.wanted[name] for name in edited})
        try:
            return self._given(then, typed)
        except UserError as error:
            return Drift(then.task, typed, {"task": str(error)})

    def _given(self, then: _Then, settings: dict[str, Json]) -> Drift:
        now, record = self._opened_for(then, settings), then.record
        changes = _edits(then.wanted, now.task) | dict(_changes(record, now))
        return Drift(then.task, settings, changes, record.training_data and now.training_data)

    def _opened_for(self, then: _Then, settings: Mapping[str, Json]) -> _Opened:
        # The settings go through `--set`, since a command line cannot express every value.
        given = single_settings(assignments(settings))
        plain = self._open(then.task, then.split, given)
        return self._open(then.task, then.split, {**_defaults(plain.task, then), **given})

    def _open(self, name: str, split: str | None, settings: Mapping[str, Json]) -> _Opened:
        if (key := digest(name, split, settings)) not in self._tasks:
            self._tasks[key] = _Opened(open_tasks(name, split, settings)[0])
        return self._tasks[key]

    def _located(self, as_typed: str, task: str) -> str | None:
        """A run may have been made in another folder, and a copy without text has no folders."""
        if user_path(as_typed).is_file():
            return as_typed
        name = PureWindowsPath(as_typed).name
        for depth in range(FOLDERS_DEEP + 1):
            for path in sorted(Path().glob("*/" * depth + "*.toml")):
                with suppress(UserError):
                    if path.name == name and self._open(str(path), None, {}).task.name == task:
                        return str(path)
        return None


def settings_for(model: str, settings: Mapping[str, Json]) -> dict[str, Json]:
    """Return the settings without the `model.` options that this model's backend lacks."""
    options = [key for key in settings if key.startswith(MODEL_PREFIX)]
    with suppress(UserError):
        scopes = find_model(model).option_scopes() if options else ()
        options = [key for key in options if not is_taken(key, scopes)]
    return {key: value for key, value in settings.items() if key not in options}


def _defaults(task: AnyTask, then: _Then) -> dict[str, Json]:
    """The settings that training and an adapted model bring to a task."""
    record, defaults = then.record, dict[str, Json]()
    if isinstance(record, Adaptation) and record.lever == "model":
        defaults |= training_defaults(task)
    for made in then.recipes[-1:]:
        if made.family == (task.family or record.task):
            defaults |= made.task_settings_for(str(then.wanted.get(PICK) or ""))
    return defaults


def _edits(wanted: Mapping[str, Json], task: AnyTask) -> dict[str, str]:
    """Return a sentence for each option whose value in the task is not the wanted one."""
    options = flattened(task.options.model_dump(mode="json"))
    then, now = (Setup("", {}).with_settings(settings) for settings in (wanted, options))
    return {
        aspect.name: "{} was {}, and is now {}.".format(aspect.name, *sides(then, now, aspect))
        for aspect in differences(then, now)
    }


def _changes(record: Run | Adaptation, now: _Opened) -> Iterator[tuple[str, str]]:
    task = now.task
    if record.training_data and now.training_data not in (None, record.training_data):
        yield "training_data", f"The training examples of {record.task} have changed."
    if isinstance(record, Adaptation):
        return
    if task.version != record.task_version:
        yield "version", f"{record.task} has a new version, {task.version}."
    if now.is_local:
        if task.language != record.language:
            yield "language", f"The language was {record.language}, and is now {task.language}."
        if {find_metric(name).name or name for name in task.metrics} != record.scoring.keys():
            yield "metrics", f"The metrics were {', '.join(record.scoring)}."
        if not record.has_data_of(record.model_copy(update=now.data)):
            yield "data", f"The examples of {record.task} have changed."
