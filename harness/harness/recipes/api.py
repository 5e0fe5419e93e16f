"""The functions behind `harness adapt` and `harness prepare`."""

import re
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from os import PathLike
from pathlib import Path

from pydantic_core import to_jsonable_python

from harness import registry
from harness.evaluation.benchmark import Benchmark
from harness.models.model import Model
from harness.options import MODEL_PREFIX, OPERATIONAL, SYSTEM_PREFIX, Settings
from harness.recipes.recipe import Outcome, Recipe
from harness.recipes.request import AdaptRequest
from harness.records.adaptation import Adaptation
from harness.records.catalogue import INHERITED, ModelEntry, absolute_source
from harness.store import systems
from harness.store.catalogue import known_models
from harness.tasks.contamination import ContaminationIndex
from harness.tasks.task import data_settings
from harness.tasks.training_data import training_digest
from harness.util.distributed import is_main_process
from harness.util.errors import UserError
from harness.util.files import write_new
from harness.util.hashing import Json, digest, storable, to_json
from harness.util.paths import user_path

OF_THE_PARENT = "parent"


def adapt(
    task: str,
    model: str,
    recipe: str,
    name: str,
    *,
    split: str | None = None,
    settings: Settings | None = None,
) -> Adaptation:
    """Apply a recipe to a model, using a task's training data, and store the result as `name`.

    It returns the record of the new system, which `run` then takes as a model. `settings` are what
    `--set` takes. If the call is interrupted, the same call resumes the work.
    """
    systems.check_name(name, [*known_models(), *registry.entries("system")])
    with systems.claim(name):
        request = AdaptRequest(task, model, recipe, split, settings or {})
        return _make(name, request, request.open())


def adapt_once(request: AdaptRequest, elsewhere: Mapping[str, str]) -> str:
    """Return the name of a system that was made by this request, and make one if there is none.

    `elsewhere` is `systems_by_fingerprint` of another store.
    """
    opened = request.open()
    fingerprint = _fingerprint(request.description(opened))
    stem = re.sub(r"[\W_]+", "-", f"{request.job.model}-{request.recipe}")[-50:].strip("-")
    name = f"{stem}-{fingerprint[:6]}"
    # Another worker may be making the same system, for a cell that asks for it in other words.
    with systems.claim(name, wait=True):
        if made := {**systems_by_fingerprint(), **elsewhere}.get(fingerprint):
            systems.forget_unfinished(name)
            return made
        systems.check_name(name, known_models())
        return _make(name, request, opened).name


def systems_by_fingerprint() -> dict[str, str]:
    entries = known_models().values()
    return {_fingerprint(dict(e.adaptations[-1])): e.name for e in entries if e.adaptations}


def _fingerprint(described: Mapping[str, Json]) -> str:
    given = described["asked"]["settings"]
    prefixed = (key for key in given if key.startswith((MODEL_PREFIX, SYSTEM_PREFIX)))
    of_the_model = {key: str(given[key]) for key in prefixed if key not in OPERATIONAL}
    deciding = ("parent", "recipe", "task", "settings", "data", "identity")
    return digest(of_the_model, *(described[key] for key in deciding))


def _make(name: str, request: AdaptRequest, opened: Recipe) -> Adaptation:
    parent, benchmark, settings = request.parent, request.benchmark, request.settings
    described = request.description(opened)
    resumable = [described[key] for key in ("recipe", "settings", "data", "identity")]
    work = systems.workplace(name, digest(*resumable))
    with closing(parent):
        outcome = opened.make(work.folder, work.scratch)
    if outcome.source is None:
        outcome = _on_the_parent(outcome, parent, benchmark, work.folder)
    adaptation = Adaptation(
        **described,
        name=name,
        created=datetime.now(UTC),
        base=parent.base,
        lever=opened.lever,
        family=benchmark.family,
        counts={**request.training.counts, **outcome.counts},
        cost=outcome.cost,
        curves=dict(outcome.curves),
        libraries={used: version(used) for used in ("vernacular-harness", *opened.libraries)},
        task_settings=parent.task_settings(benchmark.family, settings)
        | dict(outcome.task_settings),
        model_settings=dict(outcome.model_settings),
        files=dict(outcome.files),
        data_settings={
            key: value
            for key, value in benchmark.settings_taken().items()
            if key.partition(".")[0] in data_settings(benchmark.task)
        },
        editings=tuple(
            editing.model_copy(update={"files": _moved(editing.files)})
            for editing in parent.editings(settings)
        ),
        search=outcome.search,
        training_data=training_digest(benchmark.task) if outcome.examples else None,
    )
    if is_main_process():
        seen = ContaminationIndex.of(outcome.texts, benchmark.task, outcome.examples)
        systems.publish(work, _entry(outcome, opened.job.entry, adaptation), seen | parent.seen)
    return adaptation


def prepare(
    task: str,
    model: str,
    recipe: str,
    file: str | PathLike[str],
    *,
    split: str | None = None,
    settings: Settings | None = None,
) -> int:
    """Write the texts that `adapt` would train on to a .txt or .jsonl file. Return their number."""
    path = user_path(file)
    if (suffix := path.suffix.lower()) not in (".txt", ".jsonl"):
        raise UserError(f"{path} must end in .txt or .jsonl.")
    written = [
        to_json(text._asdict())
        if suffix == ".jsonl"
        else f"=== {text.source}{', held out' * text.held_out}\n{storable(text.text)}\n"
        for text in AdaptRequest(task, model, recipe, split, settings or {}).open().training_text()
    ]
    write_new(path, "".join(f"{text}\n" for text in written).encode())
    return len(written)


def _on_the_parent(outcome: Outcome, parent: Model, benchmark: Benchmark, folder: Path) -> Outcome:
    """Give a search's outcome the parent's settings and a copy of its files, so it stands alone."""
    given, prompting = to_jsonable_python(benchmark.settings), benchmark.task.prompt_options
    of_the_model = {
        key.removeprefix(MODEL_PREFIX): value
        for key, value in given.items()
        if key.startswith(MODEL_PREFIX) and key != "model.device"
    }
    of_the_task = {key: value for key, value in given.items() if key.partition(".")[0] in prompting}
    outcome = replace(
        outcome,
        source_options=(parent.entry.options if parent.entry else {}) | of_the_model,
        task_settings={**of_the_task, **outcome.task_settings},
    )
    if made := parent.adaptation:
        systems.copy_files(made.name, folder / OF_THE_PARENT)
        return replace(outcome, model_settings=made.model_settings, files=_moved(made.files))
    return outcome


def _moved(files: dict[str, str]) -> dict[str, str]:
    return {key: f"{OF_THE_PARENT}/{path}" for key, path in files.items()}


def _entry(outcome: Outcome, parent: ModelEntry, adaptation: Adaptation) -> ModelEntry:
    return ModelEntry(
        name=adaptation.name,
        source=outcome.source or absolute_source(parent.source),
        options=dict(outcome.source_options),
        parent=parent.name,
        adaptations=(*parent.adaptations, adaptation),
        **parent.model_dump(include=INHERITED),
    )
