"""Finding what the installed plugins offer, and loading it on first use."""

import logging
import pkgutil
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cache
from importlib.metadata import entry_points
from typing import Any, Literal, cast

import pluggy

from harness.records.catalogue import ModelEntry
from harness.registry import hookspecs
from harness.registry.hookspecs import Entry
from harness.util.errors import UserError, not_installed, unknown

Kind = Literal[
    "task",
    "task_format",
    "system",
    "backend",
    "metric",
    "metric_format",
    "recipe",
    "editor",
    "transcript",
    "importer",
    "exporter",
    "command",
]

log = logging.getLogger("harness")


@cache
def plugins() -> pluggy.PluginManager:
    """The plugin manager. A notebook can `register` hooks on it without making a package."""
    manager = pluggy.PluginManager("harness")
    manager.add_hookspecs(hookspecs)
    # Ours come first, so that no other package can take over a built-in name.
    for point in sorted(
        entry_points(group="harness"),
        key=lambda point: (
            point.dist is None or point.dist.name != "vernacular-harness",
            point.value,
        ),
    ):
        try:
            manager.register(point.load(), name=point.value)
        except (Exception, SystemExit) as error:
            _skip(manager, point.value, error)
    return manager


def entries(kind: Kind) -> dict[str, Entry]:
    return _collect(kind)


def model_entries() -> dict[str, ModelEntry]:
    """The models that plugins name."""
    return _collect("model")


def count_meanings() -> dict[str, str]:
    """Where two plugins explain a count, the first one's words stand."""
    manager = plugins()
    meanings: dict[str, str] = {}
    for implementation in manager.hook.harness_counts.get_hookimpls():
        try:
            meanings = dict(cast(Mapping[str, str], implementation.function())) | meanings
        except Exception as error:
            _skip(manager, implementation.plugin_name, error)
    return meanings


def load(kind: Kind, name: str) -> Any:
    """The class or function that is registered under `name`."""
    known = entries(kind)
    if name not in known:
        raise unknown(kind, name, known)
    try:
        return pkgutil.resolve_name(known[name].location)
    except (Exception, SystemExit) as error:
        who = f"The {kind.removesuffix('_format')} {name!r}"
        if isinstance(error, ModuleNotFoundError) and known[name].requirement:
            raise not_installed(who, error.name, known[name].requirement) from error
        raise UserError(f"{who} cannot be loaded: {error!r}") from error


def load_format(kind: Literal["task_format", "metric_format"], text: str) -> Any:
    """The function whose glob fits `text`, or None."""
    globs = [glob for glob in entries(kind) if fnmatchcase(text.lower(), glob)]
    return load(kind, globs[0]) if globs else None


def _collect(kind: str) -> dict[str, Any]:
    manager = plugins()
    found: dict[str, Any] = {}
    # One at a time, since calling the hook as a whole lets one broken plugin stop all of them.
    for implementation in getattr(manager.hook, f"harness_{kind}s").get_hookimpls():
        try:
            offered = {entry.name: entry for entry in implementation.function()}
            if taken := sorted(offered.keys() & found.keys()):
                raise ValueError(f"there already is a {kind} named {taken[0]}")
            found |= offered
        except Exception as error:
            _skip(manager, implementation.plugin_name, error)
    return found


def _skip(manager: pluggy.PluginManager, plugin: str, error: BaseException) -> None:
    log.warning("Skipped the plugin %s: %r", plugin, error)
    manager.set_blocked(plugin)
