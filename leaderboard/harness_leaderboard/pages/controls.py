"""Controls whose state is in the page's address, so that a view can be shared."""

from collections.abc import Mapping, Sequence

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from harness.util import digest
from harness_leaderboard.pages import html
from harness_leaderboard.queries.findings import page_count
from harness_leaderboard.tables.formats import FORMATS, Table

ALL = "all"
# Two narrow ones fit side by side on a phone.
NARROW, WIDE = 165, 345
FORMAT_NAMES = {".csv": "CSV", ".md": "Markdown", ".tex": "LaTeX"}


def choose(
    label: str,
    key: str,
    options: Mapping[str, str],
    *,
    resets: Sequence[str] = (),
    width: int = NARROW,
) -> str:
    """One key of `options`. A change clears the page number, and the parameters in `resets`."""
    asked = st.query_params.get(key)
    chosen = asked if asked is not None and asked in options else next(iter(options))
    if asked is not None and asked not in options:
        html.show(html.warning(f"There is no {key} {asked} here, so this shows {options[chosen]}."))
    elif chosen != ALL and key != "page":
        st.query_params[key] = chosen
    # The address decides, so any change there makes a new widget.
    widget = digest(key, chosen, list(options))

    def changed() -> None:
        for stale in ("page", *resets):
            st.query_params.pop(stale, None)
        st.query_params[key] = st.session_state[widget]

    st.selectbox(
        label,
        list(options),
        list(options).index(chosen),
        options.__getitem__,
        widget,
        on_change=changed,
        width=width,
    )
    return chosen


def narrow(
    label: str,
    key: str,
    options: Mapping[str, str],
    *,
    resets: Sequence[str] = (),
    width: int = NARROW,
) -> str | None:
    """A filter. None admits all."""
    chosen = choose(label, key, {ALL: ALL, **options}, resets=resets, width=width)
    return None if chosen == ALL else chosen


def plain(names: Sequence[str]) -> dict[str, str]:
    return {name: name for name in names}


def page_number(items: Sequence[object]) -> int:
    if (count := page_count(items)) == 1:
        return 1
    pages = {str(number): f"{number} of {count}" for number in range(1, count + 1)}
    return int(choose("Page", "page", pages))


def row() -> DeltaGenerator:
    """Controls side by side, on as many lines as they need."""
    return st.container(horizontal=True)


def downloads(table: Table, name: str) -> None:
    with st.container(horizontal=True):
        for suffix, write in FORMATS.items():
            st.download_button(
                FORMAT_NAMES[suffix],
                write(table),
                name + suffix,
                key=name + suffix,
                on_click="ignore",
                type="tertiary",
                icon=":material/download:",
            )
