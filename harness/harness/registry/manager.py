"""Finding what the installed plugins offer, and loading it on first use."""

import logging
import pkgutil
from collections.abc import Collection, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache
from importlib.metadata import entry_points
from typing import Any, Literal, NamedTuple, cast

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
"""The kinds of entry. Each has a hook, such as `harness_tasks` for `task`."""

BUILT_IN = "builtin:"
"""Before a name, this asks for the built-in entry, even if a plugin has taken that name."""
_OURS = ("harness_leaderboard", "harness_plugins", "harness_tasks")

log = logging.getLogger("harness")


@cache
def plugins() -> pluggy.PluginManager:
    """Return the plugin manager. A notebook can `register` hooks on it without making a package."""
    manager = pluggy.PluginManager("harness")
    manager.add_hookspecs(hookspecs)
    points = entry_points(group="harness")
    for point in sorted(points, key=lambda point: (point.value not in _OURS, point.value)):
        try:
            manager.register(point.load(), name=point.value)
        except (Exception, SystemExit) as error:
            _skip(manager, point.value, error)
    return manager


def entries(kind: Kind) -> dict[str, Entry]:
    """Return everything of one kind, by the name that a user types.

    A plugin's entry wins over a built-in one of the same name, which is then `builtin:NAME`.
    """
    built_in, added = _collect(kind)
    renamed = {name: replace(entry, name=name) for name, entry in _aside(built_in, added).items()}
    return built_in | added | renamed


def model_entries() -> dict[str, ModelEntry]:
    """Return the catalogue entries of all plugins. Names that clash are treated as in `entries`."""
    built_in, added = _collect("model")
    # `--model` also takes the names of systems.
    taken = {*added, *_collect("system").added}
    renamed = {n: e.model_copy(update={"name": n}) for n, e in _aside(built_in, taken).items()}
    return {name: entry for name, entry in built_in.items() if name not in taken} | added | renamed


def is_built_in(kind: Kind, name: str) -> bool:
    """Return whether a name that a user typed leads to one of the harness's own entries."""
    built_in, added = _collect(kind)
    return name not in added and name.removeprefix(BUILT_IN) in built_in


def is_added(kind: Kind, name: str) -> bool:
    """Return whether a plugin that is not part of the harness offers this name."""
    return name in _collect(kind).added


def count_meanings() -> dict[str, str]:
    """Return the words that explain each count. If two plugins explain one, the first one wins."""
    manager = plugins()
    meanings: dict[str, str] = {}
    for implementation in manager.hook.harness_counts.get_hookimpls():
        try:
            meanings = dict(cast(Mapping[str, str], implementation.function())) | meanings
        except Exception as error:
            _skip(manager, implementation.plugin_name, error)
    return meanings


def load(kind: Kind, name: str) -> Any:
    """Import and return the class or function that is registered under `name`.

    Raises `UserError` if there is none, or if its import fails.
    """
    built_in, added = _collect(kind)
    entry = added.get(name) or built_in.get(name.removeprefix(BUILT_IN))
    if entry is None:
        raise unknown(kind, name, entries(kind))
    try:
        found = pkgutil.resolve_name(entry.location)
        return found if entry.argument is None else found(entry.argument)
    except (Exception, SystemExit) as error:
        who = f"The {kind.removesuffix('_format')} {name!r}"
        if isinstance(error, ModuleNotFoundError) and entry.requirement:
            raise not_installed(who, error.name, entry.requirement) from error
        raise UserError(f"{who} cannot be loaded: {error!r}") from error


def load_format(kind: Literal["task_format", "metric_format"], text: str) -> Any:
    """Return what the format whose glob matches `text` makes of it, or None if none matches."""
    prefix = BUILT_IN if text.startswith(BUILT_IN) else ""
    text, (built_in, added) = text.removeprefix(prefix), _collect(kind)
    for glob in built_in if prefix else built_in | added:
        if fnmatchcase(text.lower(), glob):
            return load(kind, prefix + glob)(text)
    return None


class _Offered(NamedTuple):
    built_in: dict[str, Any]
    added: dict[str, Any]


def _collect(kind: str) -> _Offered:
    manager = plugins()
    found = _Offered({}, {})
    # One at a time, since calling the hook as a whole lets one broken plugin stop all of them.
    for implementation in getattr(manager.hook, f"harness_{kind}s").get_hookimpls():
        so_far = found.built_in if implementation.plugin_name in _OURS else found.added
        try:
            offered = {entry.name: entry for entry in implementation.function()}
            if taken := sorted(offered.keys() & so_far.keys()):
                raise ValueError(f"another plugin already has a {kind} named {taken[0]}")
            so_far |= offered
        except Exception as error:
            _skip(manager, implementation.plugin_name, error)
    return found


def _aside(built_in: Mapping[str, Any], taken: Collection[str]) -> dict[str, Any]:
    """The built-in entries whose names are taken, under the names that still reach them."""
    return {BUILT_IN + name: entry for name, entry in built_in.items() if name in taken}


def _skip(manager: pluggy.PluginManager, plugin: str, error: BaseException) -> None:
    log.warning("Skipped the plugin %s: %r", plugin, error)
    manager.set_blocked(plugin)
