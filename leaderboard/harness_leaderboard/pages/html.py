"""HTML in which every string is escaped. Streamlit's own elements would read it as Markdown."""

from collections.abc import Iterable, Sequence
from importlib.resources import files
from urllib.parse import urlencode

import streamlit as st
from markupsafe import Markup, escape

from harness import Run
from harness_leaderboard.queries.commands import Script

Content = str | Iterable["Content"] | None


def tag(name: str, *content: Content, kind: str = "", **attributes: str) -> Markup:
    """`kind` is its CSS class."""
    pairs = ({"class": kind} if kind else {}) | attributes
    opening = "".join(f' {key}="{escape(value)}"' for key, value in pairs.items())
    return Markup(f"<{name}{opening}>{_joined(content)}</{name}>")


def show(*content: Content) -> None:
    # Streamlit dedents its HTML, which would empty a prompt's lines of spaces.
    st.html(str(tag("div", content, kind="vh")).replace("\n", "&#10;"))


def add_styles() -> None:
    st.html(f"<style>{files(__package__).joinpath('style.css').read_text('utf-8')}</style>")


def note(*content: Content) -> Markup:
    return tag("p", content, kind="note")


def warning(*content: Content) -> Markup:
    return tag("p", content, kind="warning")


def command(text: str) -> Markup:
    return tag("pre", text, kind="command")


def script(found: Script, then: str) -> Content:
    """Commands, below a warning that ends with `then` if something has changed."""
    changed = warning(" ".join([*found.changes, then])) if found.changes else None
    return [changed, command(found.text)]


def folded(label: str, *content: Content) -> Markup:
    return tag("details", tag("summary", label), content)


def link(text: str, page: str, **view: str) -> Markup:
    return tag("a", text, href=f"./{page}?{urlencode(view)}")


def run_link(run: Run, text: str) -> Markup:
    return link(text, "run", run=run.id)


def table(
    columns: Sequence[str], rows: Iterable[Sequence[Content]], numeric: Iterable[str] = ()
) -> Markup:
    kinds = ["number" if column in set(numeric) else "" for column in columns]

    def line(name: str, cells: Sequence[Content]) -> Markup:
        return tag(
            "tr", (tag(name, cell, kind=kind) for cell, kind in zip(cells, kinds, strict=True))
        )

    head = tag("thead", line("th", columns)) if any(columns) else None
    return tag(
        "div", tag("table", head, tag("tbody", (line("td", row) for row in rows))), kind="scrolls"
    )


def _joined(content: Content) -> Markup:
    if content is None or isinstance(content, str):
        return escape(content or "")
    return Markup("").join(map(_joined, content))
