"""A table as CSV, Markdown or LaTeX, in which every text stays text."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

from harness import util

Cell = str | int | float | None


class Table(NamedTuple):
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]


def cell_text(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.4f}" if abs(cell) < 1000 else f"{cell:.0f}"
    return "" if cell is None else str(cell)


def as_csv(table: Table) -> bytes:
    return util.as_csv([table.columns, *table.rows])


def as_markdown(table: Table) -> bytes:
    header, *rows = (map(_markdown, row) for row in (table.columns, *table.rows))
    rule = ("---:" if is_numeric else "---" for is_numeric in numeric_columns(table))
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows)).encode()


def as_latex(table: Table) -> bytes:
    """A `tabular` that needs no package, and compiles with any engine."""
    header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in (table.columns, *table.rows))
    columns = "".join("r" if is_numeric else "l" for is_numeric in numeric_columns(table))
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", ""]).encode()


FORMATS: dict[str, Callable[[Table], bytes]] = {
    ".csv": as_csv,
    ".md": as_markdown,
    ".tex": as_latex,
}


def numeric_columns(table: Table) -> list[bool]:
    return [
        not any(isinstance(row[at], str) for row in table.rows) for at in range(len(table.columns))
    ]


def _markdown(cell: Cell) -> str:
    text = " ".join(cell_text(cell).split())
    special = r"[\\`*\[\]<>|$~&!@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\."
    return re.sub(special, r"\\\g<0>", text)


_LATEX_SIGNS = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    **{sign: f"{sign}{{}}" for sign in "-'!?,"},  # These form ligatures.
    **{
        sign: f"\\{name}{{}}"
        for sign, name in {
            "\\": "textbackslash", "^": "textasciicircum", "~": "textasciitilde", "<": "textless",
            ">": "textgreater", "|": "textbar", "`": "textasciigrave", "ß": "ss", "æ": "ae",
            "Æ": "AE", "œ": "oe", "Œ": "OE", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "…": "dots",
            "–": "textendash", "—": "textemdash", "’": "textquoteright", "‘": "textquoteleft",
            "“": "textquotedblleft", "”": "textquotedblright",
        }.items()
    },
    '"': r'\texttt{"}',
}  # fmt: skip
_LATEX_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0308\u0327\u030c\u030a", "`'^~\"cvr", strict=True)
)


def _latex(cell: Cell) -> str:
    text = cell_text(cell)
    if not isinstance(cell, str):
        return text.replace("-", "$-$")
    return "".join(map(_latex_character, " ".join(unicodedata.normalize("NFC", text).split())))


def _latex_character(character: str) -> str:
    """What pdfLaTeX's fonts lack is given by its code point."""
    if character in _LATEX_SIGNS:
        return _LATEX_SIGNS[character]
    if character.isascii() and character.isprintable():
        return character
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _LATEX_ACCENTS:
        return f"\\{_LATEX_ACCENTS[accents[0]]}{{{letter}}}"
    return f"(U+{ord(character):04X})"
