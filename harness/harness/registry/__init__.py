"""The plugins' hooks, and the way from a name to the class behind it."""

from harness.registry.hookspecs import Entry, hookimpl
from harness.registry.manager import (
    BUILT_IN,
    Kind,
    count_meanings,
    entries,
    load,
    load_format,
    model_entries,
    plugins,
)
from harness.registry.resolve import find_metric, read_transcripts

__all__ = [
    "BUILT_IN",
    "Entry",
    "Kind",
    "count_meanings",
    "entries",
    "find_metric",
    "hookimpl",
    "load",
    "load_format",
    "model_entries",
    "plugins",
    "read_transcripts",
]
