"""What a plugin can add. A plugin is a module in the entry point group `harness`.

Hooks only give names. Keep the module that holds them light, since every command imports it.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pluggy

from harness.records.catalogue import ModelEntry

hookspec = pluggy.HookspecMarker("harness")
hookimpl = pluggy.HookimplMarker("harness")
"""The decorator that marks a plugin's function as a hook."""


@dataclass(frozen=True)
class Entry:
    """A name that a plugin offers, and where the code behind it is."""

    name: str
    location: str
    """`module:name`, imported when the entry is first used."""
    description: str = ""
    requirement: str = ""
    """What to `pip install` if the import fails for lack of a module."""
    licence: str = ""
    """The licence of a task's data. It is here so that tasks can be listed without their code."""
    credit: str = ""
    """Who made a task's data."""
    argument: str | None = None
    """If it is set, `location` names a function, which is called with this to make the class."""


@hookspec
def harness_tasks() -> Iterable[Entry]:
    """Subclasses of `Task`, for `--task NAME`."""


@hookspec
def harness_task_formats() -> Iterable[Entry]:
    """Functions from the text after `--task` to subclasses of `Task`. The name is a glob for it."""


@hookspec
def harness_systems() -> Iterable[Entry]:
    """Subclasses of `System`, for `--model NAME`."""


@hookspec
def harness_backends() -> Iterable[Entry]:
    """Subclasses of `Backend`, for `--model NAME:TARGET`."""


@hookspec
def harness_metrics() -> Iterable[Entry]:
    """Subclasses of `Metric`, for a task's `metrics`."""


@hookspec
def harness_metric_formats() -> Iterable[Entry]:
    """Functions from a metric's name to a subclass of `Metric`. The name is a glob for it."""


@hookspec
def harness_recipes() -> Iterable[Entry]:
    """Subclasses of `Recipe`, for `adapt --recipe NAME`."""


@hookspec
def harness_editors() -> Iterable[Entry]:
    """Subclasses of `Editor`, which recipes put in front of a system."""


@hookspec
def harness_transcripts() -> Iterable[Entry]:
    """Functions that give a corpus for `pretrain`: examples whose inputs are transcripts."""


@hookspec
def harness_importers() -> Iterable[Entry]:
    """Functions from a file or folder to the `Imported` runs in it, if any, for `import`."""


@hookspec
def harness_exporters() -> Iterable[Entry]:
    """Functions of a file to write and the `--set` settings, for `harness export NAME FILE`."""


@hookspec
def harness_models() -> Iterable[ModelEntry]:
    """Catalogue entries, for `--model NAME`."""


@hookspec
def harness_commands() -> Iterable[Entry]:
    """Functions with typer's annotations, for `harness NAME`."""


@hookspec
def harness_counts() -> Mapping[str, str]:
    """For each count of a task, backend or recipe, a few words that say what was counted."""
