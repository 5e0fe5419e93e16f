"""Messages, and users' and models' text, made safe for a terminal."""

import logging
import re
import sys

from rich.text import Text

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Control characters spelt out, so that no reply can move the cursor or retitle the window."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def plain(value: object, style: str = "") -> Text:
    """Rich reads a bare string as markup, and would swallow `[sagt]`."""
    return Text(printable(str(value)), style)


def say(message: str) -> None:
    print("harness:", printable(" ".join(message.split())), file=sys.stderr)


def log_in_lines() -> None:
    log = logging.getLogger("harness")
    log.handlers, log.propagate = [_OneLine()], False


class _OneLine(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())
