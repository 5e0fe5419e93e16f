"""Lines and tables on a terminal, in which text from users and models stays text."""

import sys
from collections.abc import Iterable, Sequence
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Column, Table

from harness.util.terminal import plain

LOG_WIDTH = 160
WRAPPING_COLUMNS = ("model", "gold")


class Printer:
    def __init__(self, stream: TextIO, *, details: bool = False) -> None:
        on_screen = stream.isatty() or sys.stderr.isatty()
        self.console = Console(file=stream, width=None if on_screen else LOG_WIDTH)
        self.details = details
        """Whether the user asked for `--details`."""
        self.colours: dict[str, str] = {}
        """The colour that each mark, such as a role, has been given."""

    def say(self, text: str, style: str = "") -> None:
        self.console.print(plain(text, style), soft_wrap=True)

    def note(self, *lines: str, indent: str = "") -> None:
        """Print those of the lines that are not empty."""
        for line in filter(None, lines):
            self.say(indent + line)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]], bold: str = "") -> None:
        """`bold` is the first cell of a row to stress."""
        first = Column(header[0], no_wrap=header[0] not in WRAPPING_COLUMNS, overflow="fold")
        others = (Column(title, overflow="fold") for title in header[1:])
        table = Table(first, *others, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for row in rows:
            table.add_row(*map(plain, row), style="bold" if row[0] == bold else None)
        self.console.print(table)


def interval(low: float | None, high: float | None, sign: str = "") -> str:
    return "-" if low is None else f"{low:{sign}.4f} to {high:{sign}.4f}"
