"""Command lines that a user can paste into a shell."""

import shlex
from collections.abc import Iterator, Mapping

from harness.util.hashing import Json, to_json


def command_line(verb: str, flags: Mapping[str, Json], settings: Mapping[str, Json]) -> str:
    """Return `harness VERB` with the flags that have a value, and a `--set` for each setting."""
    words = ["harness", verb]
    for name, value in flags.items():
        if value:
            words += [f"--{name}"] if value is True else [f"--{name}", str(value)]
    for assignment in assignments(settings):
        words += ["--set", assignment]
    return shlex.join(words)


def assignments(settings: Mapping[str, Json], prefix: str = "") -> Iterator[str]:
    """Yield each setting as `KEY=VALUE`, with a table taken apart. `--set` cannot say None."""
    for key, value in settings.items():
        if isinstance(value, dict) and not prefix:
            yield from assignments(value, f"{key}.")
        elif value is not None:
            yield f"{prefix}{key}={value if isinstance(value, str) else to_json(value)}"
