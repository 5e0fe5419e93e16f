"""The function behind `harness list`."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from harness import registry
from harness.analysis.comparison import labels_of
from harness.options import redacted_settings
from harness.records.run import Run
from harness.store.catalogue import known_models
from harness.store.store import Store
from harness.util.errors import unknown
from harness.util.hashing import Json
from harness.util.secrets import redacted

Row = dict[str, Json]


def list_entries(kind: str) -> list[Row]:
    """Return what `harness list KIND` prints, as a dictionary for each row.

    `kind` is `tasks`, `models`, `recipes`, `backends`, `metrics`, `tables` or `runs`. Each row has
    a `name`.
    """
    if kind not in _LISTS:
        raise unknown("list", kind, _LISTS)
    return _LISTS[kind]()


def _registered(kind: registry.Kind) -> list[Row]:
    entries = registry.entries(kind).values()
    return [{"name": entry.name, "description": entry.description} for entry in entries]


def _tasks() -> list[Row]:
    shown = ("name", "description", "licence", "credit")
    entries = registry.entries("task").values()
    return [{key: getattr(entry, key) for key in shown} for entry in entries]


def _models() -> list[Row]:
    entries = known_models().values()
    brief = {"adaptations": {"__all__": {"curves"}}}
    rows = [
        entry.model_dump(mode="json", exclude=brief)
        | {"source": redacted(entry.source), "options": redacted(entry.options)}
        for entry in entries
    ]
    return rows + _registered("system")


def _runs() -> list[Row]:
    fields = {"task", "split", "model", "examples", "unranked", "headline", "metrics"}
    store = Store()
    runs = store.runs()
    replaced = {id: later.id for id, later in store.replacements(runs).items()}
    labels = _labels(runs)
    return [
        {"name": run.id, "run": run.id, "ranked": run.ranked, "replaced_by": replaced.get(run.id)}
        | run.model_dump(mode="json", include={*fields, "benchmark", "created"})
        | {"settings": redacted_settings(run.settings), "label": labels[run.id]}
        for run in runs
    ]


def _labels(runs: Sequence[Run]) -> dict[str, str]:
    """For each run's id: its model, and what tells it from that model's other runs on the split."""
    alike: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in runs:
        alike[run.model, run.benchmark].append(run)
    return {
        run.id: label
        for some in alike.values()
        for run, label in zip(some, labels_of(some), strict=True)
    }


_LISTS: dict[str, Callable[[], list[Row]]] = {
    "tasks": _tasks,
    "models": _models,
    "recipes": partial(_registered, "recipe"),
    "runs": _runs,
    "backends": partial(_registered, "backend"),
    "metrics": partial(_registered, "metric"),
    "tables": partial(_registered, "exporter"),
}
