"""A run's setup as named facts, and the one function that says where setups differ."""

import re
import weakref
from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import PureWindowsPath
from typing import Literal, NamedTuple, Self, TypeAlias

from harness.options import MODEL_PREFIX, OPERATIONAL, SYSTEM_PREFIX
from harness.records.adaptation import Adaptation
from harness.records.run import Run
from harness.util.hashing import Json, to_json

Kind: TypeAlias = Literal["setting", "training", "data", "weights", "circumstance"]

QUANTIZATION = "quantisation"
"""The name of the aspect that says how the weights were quantised."""
PICK = f"{SYSTEM_PREFIX}pick"
"""The setting that chooses one of a search's candidates."""
RECIPES = "training"
"""The name of the aspect that lists the recipes which made a system."""
NONE = "none"
COMPARISONS_TO_REMEMBER = 20_000
MODELS_OWN = ("model.adapter", "model.folder", "model.revision", SYSTEM_PREFIX)
"""The starts of the settings that belong to one model, and are never given to another."""
# What a copy without text has in place of an address, or of words that a search found.
STAND_IN = re.compile(r"\b(?:server|folder|file|address)-[0-9a-f]{6}\b|^\(found by ")


class Aspect(NamedTuple):
    """One respect in which setups can differ."""

    name: str
    """A setting as `--set` names it, or a fact such as `training_data` or `device`."""
    kind: Kind
    """A `setting` of the run, how the model had its `training`, the `data` that it learnt from,
    the `weights` behind its name, or a `circumstance` such as the device."""
    scope: Hashable = None
    """What two setups must share for it to be comparable, such as the recipe for its options."""


@dataclass(frozen=True, eq=False)
class Setup:
    """All that was used to make a run, as it was resolved. `Setup.of` reads it from a run.

    A fact that does not apply to the run, or that the run did not record, is absent.
    """

    name: str
    facts: Mapping[Aspect, str]
    defaults: Collection[Aspect] = ()
    """The backend's options that nobody chose. They vary with the backend and its version."""
    contents: Mapping[Aspect, Json] = field(default_factory=dict)
    """Digests of what some facts stand for. Two sources with the same weights do not differ."""

    @classmethod
    def of(cls, run: Run) -> "Setup":
        """Return the setup that a run records."""
        if id(run) not in _known:
            _known[id(run)] = cls._read(run)
            weakref.finalize(run, _known.pop, id(run), None)
        return _known[id(run)]

    @classmethod
    def _read(cls, run: Run) -> Self:
        facts: dict[Aspect, Json] = {}
        defaults, contents = set(), {}
        for aspect, value, is_default in _settings(run):
            facts[aspect] = value
            if is_default:
                defaults.add(aspect)
        for aspect, value, content in (*_model(run), *_training(run)):
            if value is not None:
                facts[aspect] = value
            if content:
                contents[aspect] = content
        texts = {aspect: as_text(value) for aspect, value in facts.items()}
        if not run.has_text:
            texts = {aspect: text for aspect, text in texts.items() if not STAND_IN.search(text)}
        return cls(run.model, texts, defaults, contents)

    def get(self, name: str) -> str | None:
        """Return the value of the first aspect with this name, if there is one."""
        return next((value for aspect, value in self.facts.items() if aspect.name == name), None)

    def with_settings(self, settings: Mapping[str, Json]) -> Self:
        """Return this setup as it would be with other values for some of the task's settings."""
        changes = {Aspect(key, "setting"): as_text(value) for key, value in settings.items()}
        return replace(self, facts={**self.facts, **changes})

    def without(self, names: Collection[str]) -> Self:
        """Return this setup without the aspects that have these names."""
        return replace(self, facts={a: v for a, v in self.facts.items() if a.name not in names})

    def only(self, names: Collection[str]) -> Self:
        """Return a setup with just these settings, each comparable among all models and recipes."""
        kept = {Aspect(a.name, "setting"): v for a, v in self.facts.items() if a.name in names}
        return type(self)(self.name, kept)

    @cached_property
    def _pairs(self) -> frozenset[tuple[Aspect, str]]:
        return frozenset(self.facts.items())


_known: dict[int, Setup] = {}
"""The setup of each `Run` object that is in use, since every page of the board asks for all."""


@lru_cache(maxsize=COMPARISONS_TO_REMEMBER)
def differences(*setups: Setup) -> tuple[Aspect, ...]:
    """Return the aspects for which the setups have more than one value, in their own order.

    A fact that a setup lacks is unknown, and is never a difference.
    """
    seen, found = set(), set()
    for aspect, _ in frozenset().union(*(setup._pairs ^ setups[0]._pairs for setup in setups[1:])):
        if aspect in seen:
            found.add(aspect)
        seen.add(aspect)
    found = {aspect for aspect in found if _matters(aspect, setups)}
    in_order = (aspect for setup in setups for aspect in setup.facts if aspect in found)
    return tuple(dict.fromkeys(in_order) if len(found) > 1 else found)


def _matters(aspect: Aspect, setups: Collection[Setup]) -> bool:
    if all(aspect in setup.defaults for setup in setups if aspect in setup.facts):
        return False
    contents = {setup.contents.get(aspect) for setup in setups if aspect in setup.facts}
    return len(contents) > 1 or None in contents


def as_text(value: Json) -> str:
    """Return a setting's value as a setup holds it."""
    return value if isinstance(value, str) else to_json(value)


def setting_name(key: str) -> str:
    """Return the aspect that a `--set` key changes: `model.body` for `model.body.seed`."""
    return ".".join(key.split(".")[:2]) if key.startswith(MODEL_PREFIX) else key


def flattened(settings: Mapping[str, Json]) -> dict[str, Json]:
    """Return settings with the task's tables taken apart, as `--set labels.neg=bad` names them."""
    flat: dict[str, Json] = {}
    for key, value in settings.items():
        is_table = isinstance(value, dict) and not key.startswith(MODEL_PREFIX)
        flat |= {f"{key}.{name}": value[name] for name in value} if is_table else {key: value}
    return flat


def _settings(run: Run) -> Iterator[tuple[Aspect, Json, bool]]:
    """Yields each with whether it is a backend's default."""
    typed = set(map(setting_name, run.invocation.settings))
    for key, value in flattened(run.settings).items():
        if not key.startswith((MODEL_PREFIX, SYSTEM_PREFIX)):
            # Where the data lies says nothing. Its digests say what it is.
            if not (key in run.data_settings and _is_path(value)):
                yield Aspect(key, "setting"), value, False
        elif key in OPERATIONAL:
            yield Aspect(key, "circumstance", run.model), value, key not in typed
        elif key.startswith(MODELS_OWN):
            yield Aspect(key, "setting", run.model), value, run.is_backends_default(key)
        else:
            yield Aspect(key, "setting"), value, key not in typed
            if run.catalogue and key not in typed:
                # The catalogue's options are part of what the name stands for.
                yield Aspect(key, "weights", run.model), value, run.is_backends_default(key)


def _model(run: Run) -> Iterator[tuple[Aspect, Json, Json]]:
    """Yields each fact with a digest of its content, where there is one."""
    yield Aspect("backend", "circumstance"), run.backend, None
    if run.invocation.verb == "score":
        return
    identity, made = run.identity, run.adaptations
    yield Aspect(QUANTIZATION, "setting"), identity.get("quantization") or NONE, None
    if ":" in run.source:
        named = made[0].base if made else run.model, identity.get("quantization")
        weights = identity.get("model")
        content = weights and to_json([weights, identity.get("url")])
        yield Aspect("source", "weights", named), run.source, content
        yield Aspect("weights", "weights", (named, run.source)), weights, None
    if stages := run.settings.get("model.adapters"):
        yield Aspect("adapted_stages", "setting"), sorted(stages), None
    yield Aspect("prompting", "circumstance"), run.prompting, None
    yield Aspect("context", "circumstance"), identity.get("context"), None
    yield Aspect("device", "circumstance"), run.device, None
    yield Aspect("number_format", "circumstance"), identity.get("dtype"), None


def _training(run: Run) -> Iterator[tuple[Aspect, Json, Json]]:
    """Yields each fact with a digest of its content, where there is one."""
    if run.invocation.verb == "score":
        return
    # Other columns or data settings give other training examples, and are named themselves.
    chosen = [value for value in run.data_settings.values() if value and not _is_path(value)]
    columns = tuple(sorted(run.columns))
    yield Aspect("training_data", "data", (columns, str(chosen))), run.training_data or None, None
    recipes = ", ".join(_recipe(made, run) for made in run.adaptations)
    yield Aspect(RECIPES, "training"), recipes or NONE, None
    for step, made in enumerate(run.adaptations):
        scope = step, made.recipe
        for key, value in made.settings.items():
            yield Aspect(key, "training", scope), as_text(value), None
        data = Aspect(f"{made.recipe}_data", "data", (*scope, made.task))
        yield data, made.data, made.training_data


def _recipe(made: Adaptation, run: Run) -> str:
    return made.recipe if made.task == run.task else f"{made.recipe} on {made.task}"


def _is_path(value: Json) -> bool:
    # A task records a path as an absolute one. The Windows flavour reads both kinds.
    return isinstance(value, str) and bool(PureWindowsPath(value).root or STAND_IN.match(value))
