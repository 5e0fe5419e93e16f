"""What a search found: its finalists, its Pareto front, and where each candidate came from."""

from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import Any

import altair as alt

from harness import Adaptation, Candidate, Search
from harness.records import START
from harness_leaderboard.pages import html, wording
from harness_leaderboard.pages.charts import show_in_pairs
from harness_leaderboard.pages.html import tag
from harness_leaderboard.tables.formats import cell_text

FRONT, BEATEN, STARTING = "Pareto front", "beaten", "starting point"
COLOURS = {FRONT: "#2f9e62", BEATEN: "#8b949e", STARTING: "#e08a1e"}


def show_searches(adaptations: Iterable[Adaptation]) -> None:
    for made in adaptations:
        if search := made.search:
            html.show(tag("h3", f"{made.name}: the search"), tag("p", search.summary()))
            show_in_pairs([_front(search, *pair) for pair in combinations(search.objectives, 2)])
            html.show(html.folded("Candidates", _finalists(search), _ancestry(search)))


def _finalists(search: Search) -> html.Content:
    finalists = [candidate for candidate in search.candidates if candidate.held_out]
    names = list(dict.fromkeys(name for candidate in finalists for name in candidate.held_out))
    rows = [
        [
            one.name + (", kept" if one.name == search.kept else ", front" * one.on_front),
            tag("span", one.description, kind="text"),
            *(_score(one, name) for name in names),
            f"{one.held_out_tokens:,}",
        ]
        for one in finalists
    ]
    return [
        html.table(["candidate", "what it is", *names, "tokens"], rows, ["tokens"]),
        html.note("On the held-out examples. To run one, add --set system.pick=CANDIDATE."),
    ]


def _score(candidate: Candidate, name: str) -> str:
    score = candidate.held_out.get(name)
    return f"{cell_text(score.value)} ({wording.interval(score)})" if score else ""


def _ancestry(search: Search) -> html.Content:
    rows = [
        [one.name, ", ".join(one.parents), one.origin, tag("span", one.description, kind="text")]
        for one in _forebears(search)
    ]
    header = ["candidate", "parents", "made by", "what it is"]
    return html.table(header, rows) if any(row[1] for row in rows) else []


def _forebears(search: Search) -> Iterator[Candidate]:
    """The best and those on the front, and all that they descend from, newest first."""
    wanted = {search.best, *(one.name for one in search.candidates if one.on_front)}
    for candidate in reversed(search.candidates):
        if candidate.name in wanted:
            wanted.update(candidate.parents)
            yield candidate


def _front(search: Search, across: str, up: str) -> Any:
    points = [
        {
            "candidate": one.name,
            "what": one.description,
            "kind": STARTING if one.name == START else FRONT if one.on_front else BEATEN,
            "x": one.searched[across],
            "y": one.searched[up],
        }
        for one in sorted(search.candidates, key=lambda one: one.on_front or one.name == START)
        if {across, up} <= one.searched.keys()
    ]
    scale = alt.Scale(zero=False, padding=14)
    plot = alt.Chart({"values": points}).encode(
        x=alt.X("x:Q", title=across, scale=scale),
        y=alt.Y("y:Q", title=up, scale=scale),
        color=alt.Color(
            "kind:N",
            scale=alt.Scale(domain=list(COLOURS), range=list(COLOURS.values())),
            legend=alt.Legend(orient="bottom", title=None),
        ),
        tooltip=["candidate:N", "what:N"],
    )
    named = (
        plot.transform_filter(alt.datum.kind != BEATEN).mark_text(dy=-11).encode(text="candidate:N")
    )
    heading = alt.Title(
        f"{up} against {across}", subtitle="On the search's examples", subtitleColor="gray"
    )
    return (plot.mark_circle(size=70, opacity=0.85) + named).properties(height=380, title=heading)
