"""Which runs of a study or a sweep are compared: those that differ in one thing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from harness.options import format_settings
from harness.util.hashing import Json


@dataclass(frozen=True)
class Setup:
    """What was run, less its seed."""

    system: str
    model: str
    recipe: tuple[str, str] | None
    """With the task that it adapted on."""
    settings: dict[str, Json]

    def name_among(self, setups: Sequence["Setup"]) -> str:
        def tells_apart(key: str, other: Setup) -> bool:
            if key not in other.settings:
                return other.system == self.system
            return bool(other.settings[key] != self.settings[key])

        keys = [key for key in self.settings if any(tells_apart(key, one) for one in setups)]
        return f"{self.system} {format_settings({key: self.settings[key] for key in keys})}".strip()

    def agrees_with(self, other: "Setup") -> bool:
        """In the settings that both have."""
        return all(other.settings.get(key, value) == value for key, value in self.settings.items())


def pairs_among(
    setups: Sequence[Setup], counterparts: Mapping[str, str | None]
) -> list[tuple[int, int]]:
    """The places of each and of what it is held against: if nothing else, the first."""
    pairs = [
        (at, other)
        for at, own in enumerate(setups)
        for others in (
            _model(own, setups, counterparts),
            _parent(own, setups),
            _firsts(own, setups),
        )
        for other in others
        if other != at
    ]
    paired = {at for pair in pairs for at in pair}
    pairs += [(at, 0) for at in range(1, len(setups)) if at not in paired]
    return list(dict.fromkeys(pairs))


def _model(
    own: Setup, setups: Sequence[Setup], counterparts: Mapping[str, str | None]
) -> Iterator[int]:
    """Of those used alike: its counterpart, or where none has one, the first."""
    models: dict[str, int] = {}
    for at, other in enumerate(setups):
        if other.recipe == own.recipe and own.agrees_with(other):
            models.setdefault(other.model, at)
    if (counterpart := counterparts.get(own.model)) and counterpart in models:
        yield models[counterpart]
    elif not any(counterparts.get(model) in models for model in models):
        yield min(models.values())


def _parent(own: Setup, setups: Sequence[Setup]) -> list[int]:
    parents = (at for at, other in enumerate(setups) if other.system == own.model)
    return [at for at in parents if own.agrees_with(setups[at])][:1] if own.recipe else []


def _firsts(own: Setup, setups: Sequence[Setup]) -> Iterator[int]:
    """For each of its settings, the first that is the same in all else."""
    for key in own.settings:
        rest = own.settings | {key: None}
        alike = (o.system == own.system and o.settings | {key: None} == rest for o in setups)
        yield next(at for at, is_alike in enumerate(alike) if is_alike)
