"""Which runs of a study or a sweep are compared: those that differ in one thing."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from harness.records.setup import Setup, differences


class Arm(NamedTuple):
    """One arm of a study or a sweep."""

    setup: Setup
    """With only the settings that are varied."""
    model: str
    """The model before the study's recipe."""
    recipe: tuple[str, str] | None = None
    """With the task that it adapted on."""


def pairs_among(
    arms: Sequence[Arm], counterparts: Mapping[str, str | None]
) -> list[tuple[int, int]]:
    """The positions of each arm and of those that it is held against: failing all, the first."""
    pairs = [
        (at, other)
        for at, own in enumerate(arms)
        for others in (_model(own, arms, counterparts), _parent(own, arms), _firsts(own, arms))
        for other in others
        if other != at
    ]
    paired = {at for pair in pairs for at in pair}
    pairs += [(at, 0) for at in range(1, len(arms)) if at not in paired]
    return list(dict.fromkeys(pairs))


def _model(own: Arm, arms: Sequence[Arm], counterparts: Mapping[str, str | None]) -> Iterator[int]:
    """Among the models that were used alike: its counterpart, or where none has one, the first."""
    models: dict[str, int] = {}
    for at, other in enumerate(arms):
        if other.recipe == own.recipe and not differences(own.setup, other.setup):
            models.setdefault(other.model, at)
    if (counterpart := counterparts.get(own.model)) and counterpart in models:
        yield models[counterpart]
    elif not any(counterparts.get(model) in models for model in models):
        yield min(models.values())


def _parent(own: Arm, arms: Sequence[Arm]) -> list[int]:
    parents = [at for at, other in enumerate(arms) if own.recipe and other.setup.name == own.model]
    return [at for at in parents if not differences(own.setup, arms[at].setup)][:1]


def _firsts(own: Arm, arms: Sequence[Arm]) -> Iterator[int]:
    """Yield, for each aspect of an arm, the system's first arm that differs in nothing else."""
    same = {at: arm.setup for at, arm in enumerate(arms) if arm.setup.name == own.setup.name}
    unlike = {at: set(differences(own.setup, setup)) for at, setup in same.items()}
    for aspect in own.setup.facts:
        yield next(at for at in unlike if unlike[at] <= {aspect})
