"""Mistakes that users can put right, and how we word them."""

import difflib
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from pydantic import ValidationError


class UserError(Exception):
    """A problem with the user's input or machine. It is shown as one line, with no traceback."""

    request: object = None
    """A backend sets the request that caused it, if one did, so that its example is named."""


class DiskError(UserError):
    """The disk is full or read-only. A study stops at this error, since nothing can be stored."""


@contextmanager
def at(place: str) -> Iterator[None]:
    """Put `place`, such as a file's name, in front of any `UserError` or validation error."""
    try:
        yield
    except ValidationError as error:
        raise UserError(f"{place}: {first_problem(error)}") from None
    except UserError as error:
        raise UserError(f"{place}: {error}") from None


def unknown(kind: str, name: str, known: Iterable[str]) -> UserError:
    """The error for a name that does not exist, with the nearest one that does."""
    names = {candidate.casefold(): candidate for candidate in sorted(known)}
    nearest = difflib.get_close_matches(name[:200].casefold(), names, n=1, cutoff=0.5)
    if nearest:
        hint = f"Did you mean {names[nearest[0]]!r}?"
    elif names:
        hint = f"Choose from: {some_of(list(names.values()), shown=20)}."
    else:
        hint = "There are none."
    return UserError(f"Unknown {kind} {name!r}. {hint}")


def not_installed(who: str, module: str | None, requirement: str) -> UserError:
    """The error for a missing optional package, with the pip command that installs it.

    `who` is what needs `module`, and `requirement` is what to install. The command names this
    interpreter, since a bare `pip` may belong to another one.
    """
    command = shlex.join([sys.executable, "-m", "pip", "install", requirement])
    return UserError(f"{who} needs {module}, which is not installed. Run: {command}")


def first_problem(error: ValidationError) -> str:
    """The first thing that pydantic objects to, with its place: `Annotations[3].Cue: …`."""
    problem = error.errors()[0]
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    message += "" if message.endswith((".", "?")) else "."
    return f"{place.lstrip('.')}: {message}" if place else message


def some_of(names: Sequence[str], shown: int = 3) -> str:
    """Join the first names with commas and count the rest, as in "a, b, c and 4 more"."""
    rest = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + rest
