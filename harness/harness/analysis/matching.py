"""Which runs of one ranking answer a question: fair pairs, parents, and single changes.

Each function takes runs from the oldest to the newest.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness import registry
from harness.analysis.run_info import RunInfo
from harness.records.setup import (
    MODELS_OWN,
    PICK,
    QUANTIZATION,
    RECIPES,
    Aspect,
    differences,
    flattened,
)
from harness.registry.stored import task_name_of
from harness.util.hashing import Json


class Pairing(NamedTuple):
    """The runs of two models, sorted into those that were used alike and those that are left."""

    pairs: list[tuple[RunInfo, RunInfo]]
    only_ours: list[RunInfo]
    only_theirs: list[RunInfo]


class Change(NamedTuple):
    """Two runs of one model that differ in one aspect."""

    after: RunInfo
    before: RunInfo
    aspect: Aspect


def fair_pairs(ours: Sequence[RunInfo], theirs: Sequence[RunInfo]) -> Pairing:
    """Pair the runs of two models that have the same settings, training and data.

    Of one model's runs that were used alike, the newest counts. A run is left out if its
    model's name has since been given another source.
    """
    ours, theirs = _newest(ours), _newest(theirs)
    pairs = [(a, b) for a in ours for b in theirs if not unfair_in(a, b)]
    # Scored predictions do not say how they were made, so they meet the other's plainest run.
    pairs = [
        (a, b)
        for a, b in pairs
        if (a.run.invocation.verb != "score" or b is min(theirs, key=_elaborateness))
        and (b.run.invocation.verb != "score" or a is min(ours, key=_elaborateness))
    ]
    paired = {info for pair in pairs for info in pair}
    return Pairing(pairs, *([e for e in side if e not in paired] for side in (ours, theirs)))


def unfair_in(a: RunInfo, b: RunInfo) -> list[Aspect]:
    """Return the differences for which two runs are no fair test of their models."""
    return [
        aspect
        for aspect in differences(a.starting_setup, b.starting_setup)
        if aspect.kind in ("setting", "training", "data") and not aspect.name.startswith(MODELS_OWN)
    ]


def parent_settings(info: RunInfo) -> dict[str, Json]:
    """Return the task settings with which an adapted system's parent has the system's own setup."""
    run, made = info.run, info.run.adaptations[-1]
    settings = flattened(run.settings) | info.before_search(made)
    return {key: settings[key] for key in settings if key not in _changed_by_training(info)}


def parent_pick(info: RunInfo) -> str | None:
    """Return the candidate that an adapted system was made from, if its parent was searched."""
    *earlier, made = info.run.adaptations
    search = earlier[-1].search if earlier else None
    return str(made.asked["settings"].get(PICK, search.kept)) if search else None


def parent_run(info: RunInfo, infos: Sequence[RunInfo]) -> RunInfo | None:
    """Return the run of an adapted system's parent that has the system's own setup, if any has.

    It may differ in what the recipe itself changed. So a trained model without examples in its
    prompt meets a parent that has its usual ones.
    """
    if not (made := info.adaptation):
        return None
    history = [step.created for step in info.run.adaptations[:-1]]
    wanted = info.setup.with_settings(info.before_search(made))
    may_differ = {RECIPES, *_changed_by_training(info)}
    fitting = {}
    for other in infos:
        if (
            other.run.model == made.parent
            and [step.created for step in other.run.adaptations] == history
            and other.setup.get(PICK) == parent_pick(info)
        ):
            found = differences(wanted, other.setup)
            if all(a.kind == "circumstance" or a.name in may_differ for a in found):
                given = len((info.typed ^ other.typed) - {PICK})
                later = other.run.created > info.run.created
                fitting[other] = given, len(found), later
    return min(reversed(fitting), key=fitting.__getitem__, default=None)


def single_changes(infos: Sequence[RunInfo]) -> Iterator[Change]:
    """Yield the runs of one model that differ in one setting, or in their quantisation.

    A value meets the run that left the setting alone, or else the one that was made first.
    """
    of_model: dict[object, list[RunInfo]] = defaultdict(list)
    for info in infos:
        of_model[info.base, *(made.created for made in info.run.adaptations)].append(info)
    for some in of_model.values():
        varying = _unlike(*some)
        for aspect in (aspect for aspect in varying if aspect.kind == "setting"):
            yield from _changes_in(aspect, [other for other in varying if other != aspect], some)


def _changes_in(aspect: Aspect, others: list[Aspect], infos: list[RunInfo]) -> Iterator[Change]:
    # A run that knows nothing of an aspect does not differ in it, so it cannot be sorted by it.
    known = [other for other in others if all(other in info.setup.facts for info in infos)]
    alike: dict[object, list[RunInfo]] = defaultdict(list)
    for info in (info for info in infos if aspect in info.setup.facts):
        # Another backend is part of a change only if that is the quantisation.
        backend = None if aspect.name == QUANTIZATION else info.run.backend
        alike[backend, *map(info.starting_setup.facts.get, known)].append(info)

    def is_chosen(info: RunInfo) -> bool:
        return aspect.name in info.typed or bool(aspect.name == QUANTIZATION and info.quantization)

    for some in alike.values():
        befores: list[RunInfo] = []
        for info in sorted(some, key=is_chosen):
            if before := next((e for e in befores if _unlike(info, e) == [aspect]), None):
                yield Change(info, before, aspect)
            else:
                befores.append(info)


def _unlike(*infos: RunInfo) -> list[Aspect]:
    found = differences(*(info.starting_setup for info in infos))
    return [aspect for aspect in found if aspect.kind != "circumstance"]


def _newest(infos: Sequence[RunInfo]) -> list[RunInfo]:
    kept: list[RunInfo] = []
    for info in (info for info in infos if not info.new_source):
        is_scored = info.run.invocation.verb == "score"
        alike = (
            at
            for at, other in enumerate(kept)
            if (other.run.invocation.verb == "score") == is_scored and not unfair_in(info, other)
        )
        at = next(alike, len(kept))
        kept[at : at + 1] = [info]
    return kept


def _elaborateness(info: RunInfo) -> tuple[bool, int, bool, int]:
    is_prompted = info.run.invocation.verb != "score"
    return is_prompted, len(info.run.adaptations), bool(info.quantization), len(info.typed)


def _changed_by_training(info: RunInfo) -> set[str]:
    """Training may quantise the model, and has defaults of its own, such as no examples."""
    run, made = info.run, info.run.adaptations[-1]
    if made.lever != "model":
        return set()
    task = registry.load("task", name) if (name := task_name_of(run)) else None
    defaults = getattr(task, "training_defaults", ["shots"])
    return {*defaults, "adapted_stages", QUANTIZATION} - info.typed
