"""Users' and models' text, made safe for a terminal."""

import re

from rich.text import Text

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Control characters spelt out, so that no reply can move the cursor or retitle the window."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def plain(value: object, style: str = "") -> Text:
    """Rich reads a bare string as markup, and would swallow `[sagt]`."""
    return Text(printable(str(value)), style)
