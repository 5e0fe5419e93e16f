"""A run with its setup, and with what the catalogue says about its model."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from harness.analysis.wording import failures_in_words
from harness.records.adaptation import Adaptation
from harness.records.catalogue import ModelEntry
from harness.records.run import Run
from harness.records.setup import STAND_IN, Setup, flattened, setting_name
from harness.util.hashing import Json
from harness.util.secrets import redacted


@dataclass(frozen=True, eq=False)
class RunInfo:
    """A run, seen through today's catalogue, so that models can be paired after they have run."""

    run: Run
    catalogue: Mapping[str, ModelEntry]

    @cached_property
    def setup(self) -> Setup:
        """The run's setup."""
        return Setup.of(self.run)

    @cached_property
    def starting_setup(self) -> Setup:
        """The setup with the prompts that its searches began with, and not those they found."""
        start: dict[str, Json] = {}
        for made in reversed(self.run.adaptations):
            start |= self.before_search(made)
        return self.setup.with_settings(start) if start else self.setup

    @cached_property
    def setup_for_labels(self) -> Setup:
        """The setup without the settings that its searches found, which go with its name."""
        found = {key for made in self.run.adaptations for key in self.before_search(made)}
        return self.setup.without(found) if found else self.setup

    def before_search(self, made: Adaptation) -> dict[str, Json]:
        """Return the settings that one of its searches varied, as they were at the start."""
        candidates = made.search.candidates if made.search else ()
        varied = {key for candidate in candidates for key in flattened(candidate.task_settings)}
        start = flattened(made.task_settings)
        return {key: start.get(key) for key in sorted(varied - self.typed)}

    @cached_property
    def entry(self) -> ModelEntry | None:
        """The model's entry in today's catalogue, or else the one that the run recorded."""
        today, stored = self.catalogue.get(self.run.model), self.run.catalogue
        # A system may have been deleted since, and its name given to another.
        if self.run.adaptations or (today and today.adaptations):
            return stored
        if today and stored and not today.parent:
            return today.model_copy(update={"parent": stored.parent})
        return today or stored

    @property
    def new_source(self) -> str | None:
        """What the model's name stands for today, if that is not what it stood for in the run."""
        run, today = self.run, self.catalogue.get(self.run.model)
        if not today or run.adaptations or run.invocation.verb != "run":
            return None
        # A run of `bnb4:NAME` records the target of that name, and a copy may have a stand-in.
        target = today.source.partition(":")[2]
        named = self.catalogue.get(target) if self.quantization else None
        source = today.source.replace(target, named.source.partition(":")[2]) if named else None
        is_same = run.source in redacted([today.source, source]) or STAND_IN.search(run.source)
        return None if is_same else redacted(today.source)

    @property
    def adaptation(self) -> Adaptation | None:
        """What made this system, unless it is a quantised form of one."""
        last = self.run.adaptations[-1:]
        return next((made for made in last if made.name == self.run.model), None)

    @property
    def origin(self) -> str:
        """The model's name before any recipe or quantisation."""
        return self.run.adaptations[0].base if self.run.adaptations else self.base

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
        """The entry of the `origin`."""
        return self.catalogue.get(self.origin) or self.entry

    @property
    def quantization(self) -> str | None:
        """How the weights were quantised, such as `nf4`, if they were."""
        return self.run.identity.get("quantization")

    @property
    def focus(self) -> str:
        """The catalogue's focus. A model is monolingual only on tasks in its own language."""
        entry = self.base_entry
        if entry is None or entry.focus is None:
            return "unknown"
        if entry.focus == "monolingual" and self.run.language == "und":
            return "unknown"
        is_abroad = entry.focus == "monolingual" and self.run.language not in entry.languages
        return "other language" if is_abroad else entry.focus

    @property
    def size(self) -> int | None:
        """The model's number of parameters, if it is known."""
        listed = self.base_entry.size if self.base_entry else None
        return listed or self.run.identity.get("parameters")

    @property
    def fault(self) -> str:
        """How most replies failed, such as `mostly cut off`, or an empty text."""
        failures = failures_in_words(self.run.unranked)
        return f"mostly {failures}" if failures else ""

    @property
    def tokens(self) -> int:
        """The tokens of all prompts and replies."""
        return self.run.prompt_tokens + self.run.reply_tokens

    @cached_property
    def typed(self) -> set[str]:
        """The names of the settings that the user gave."""
        return set(map(setting_name, self.run.invocation.settings))
