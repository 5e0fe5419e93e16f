"""A run with what the catalogue says about its model."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from harness import Adaptation, ModelEntry, Run
from harness.options import OPERATIONAL
from harness.records import FAILURES
from harness.util import Json

QUANTIZATION, PICK = "quantisation", "system.pick"
LONGEST_VALUE = 40


@dataclass(frozen=True, eq=False)
class RunInfo:
    run: Run
    catalogue: Mapping[str, ModelEntry]

    @cached_property
    def entry(self) -> ModelEntry | None:
        """Today's catalogue comes first, so that models can be paired after they have run."""
        today, stored = self.catalogue.get(self.run.model), self.run.catalogue
        # A system may have been deleted since, and its name given to another.
        if self.adaptations or (today and today.adaptations):
            return stored
        if today and stored and not today.parent:
            return today.model_copy(update={"parent": stored.parent})
        return today or stored

    @property
    def adaptations(self) -> tuple[Adaptation, ...]:
        return self.run.catalogue.adaptations if self.run.catalogue else ()

    @property
    def adaptation(self) -> Adaptation | None:
        """What made this system, unless it is a quantised form of one."""
        return next((made for made in self.adaptations[-1:] if made.name == self.run.model), None)

    @property
    def origin(self) -> str:
        """The model before any recipe or quantisation."""
        return self.adaptations[0].base if self.adaptations else self.base

    @cached_property
    def base(self) -> str:
        """The model's name, or that of the full one if this is a quantised form of it."""
        entry = None if self.adaptation else self.entry
        # A parent that is the counterpart is the model that this one was trained from.
        if self.quantization and entry and entry.parent and entry.parent != entry.counterpart:
            return entry.parent
        return self.run.model

    @cached_property
    def base_entry(self) -> ModelEntry | None:
        return self.catalogue.get(self.origin) or self.entry

    @property
    def quantization(self) -> str | None:
        return self.run.identity.get("quantization")

    @property
    def focus(self) -> str:
        """A model is monolingual only on tasks in its own language."""
        entry = self.base_entry
        if entry is None or entry.focus is None:
            return "unknown"
        if entry.focus == "monolingual" and self.run.language == "und":
            return "unknown"
        is_abroad = entry.focus == "monolingual" and self.run.language not in entry.languages
        return "other language" if is_abroad else entry.focus

    @property
    def size(self) -> int | None:
        listed = self.base_entry.size if self.base_entry else None
        return listed or self.run.identity.get("parameters")

    @property
    def backend(self) -> str:
        if (verb := self.run.invocation.verb) != "run":
            return {"score": "predictions", "import": "imported"}[verb]
        source = self.run.catalogue.source if self.run.catalogue else self.run.model
        return source.partition(":")[0] if ":" in source or self.adaptations else "no model"

    @property
    def fault(self) -> str:
        """Such as `mostly cut off`, or nothing."""
        faults = [reason.replace("_", " ") for reason in self.run.unranked if reason in FAILURES]
        return f"mostly {' or '.join(faults)}" if faults else ""

    @property
    def tokens(self) -> int:
        return self.run.prompt_tokens + self.run.reply_tokens

    @cached_property
    def typed(self) -> set[str]:
        """The settings that the user gave. `model.a.b` counts as `model.a`."""
        keys = self.run.invocation.settings
        return {".".join(key.split(".")[: 1 + key.startswith("model.")]) for key in keys}

    @cached_property
    def traits(self) -> dict[str, str]:
        """How it was used: the task's settings, the model's that were given, and its bits."""
        traits = {
            key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for key, value in self.run.settings.items()
            if key not in self.run.data_settings
            and key not in OPERATIONAL
            and (key in self.typed or not key.startswith("model."))
        }
        return traits | ({QUANTIZATION: self.quantization} if self.quantization else {})

    def name_among(self, varying: Sequence[str]) -> str:
        """With the settings that tell it from others. The name says how it is quantised."""
        shown = [key for key in varying if key in self.traits and key != QUANTIZATION]
        return " ".join([self.run.model, *(f"{key}={brief(self.traits[key])}" for key in shown)])


def varying(infos: Sequence[RunInfo]) -> list[str]:
    """The traits that tell runs apart. A baseline without prompts has none of a task's."""
    keys = dict.fromkeys(key for info in infos for key in info.traits)
    return [
        key
        for key in keys
        if len({e.traits.get(key) for e in infos if key in e.traits or _is_optional(key)}) > 1
    ]


def also_differs(a: RunInfo, b: RunInfo) -> list[str]:
    """All that differs between two runs of a benchmark, besides the model."""
    facts_a, facts_b = _facts(a), _facts(b)
    keys = [
        *varying([a, b]),
        *(key for key in facts_a if facts_a[key] != facts_b.get(key, facts_a[key])),
    ]
    return [
        f"{key}: {_told(a, facts_a, key)} against {_told(b, facts_b, key)}"
        for key in dict.fromkeys(keys)
    ]


def brief(value: Json) -> str:
    text = " ".join(str(value).split())
    return text if len(text) <= LONGEST_VALUE else f"{text[: LONGEST_VALUE - 1]}…"


def recipe_text(made: Adaptation) -> str:
    steps = "" if made.search else f", {made.cost.steps:,} steps"
    seed = made.settings.get("search_seed") or made.settings.get("training_seed")
    return made.recipe + steps + (f", seed {seed}" if seed else "")


def size_text(parameters: int) -> str:
    for unit, size in (("B", 1e9), ("M", 1e6), ("K", 1e3)):
        if parameters >= size:
            return f"{float(f'{parameters / size:.3g}'):g}{unit}"
    return str(parameters)


def _is_optional(trait: str) -> bool:
    return trait == QUANTIZATION or trait.startswith("model.")


def _facts(info: RunInfo) -> dict[str, Json]:
    identity = info.run.identity
    facts = {f"model.{k}": identity[k] for k in ("dtype", "context", "chat") if k in identity}
    size = {"size": size_text(info.size)} if info.size else {}
    recipes = ", ".join(map(recipe_text, info.adaptations))
    return {"backend": info.backend, **size, **facts, "training": recipes or "none"}


def _told(info: RunInfo, facts: Mapping[str, Json], key: str) -> str:
    return brief(info.traits.get(key, facts.get(key, "none")))
