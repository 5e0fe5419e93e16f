"""Scatter plots of a ranking."""

from collections.abc import Callable, Sequence
from typing import Any

import altair as alt
import streamlit as st

from harness.analysis import RunInfo
from harness_leaderboard.queries.ranking import Ranking, precision_and_recall
from harness_leaderboard.queries.wording import brief

COLOURS = {
    "monolingual": "#e08a1e",
    "multilingual": "#3d8fd1",
    "other language": "#a070c8",
    "unknown": "#8b949e",
}
MOST_LABELLED = 4
Axis = tuple[str, Callable[[RunInfo], float | None]]
COSTS: list[Axis] = [
    ("parameters", lambda info: info.size),
    ("seconds", lambda info: info.run.model_seconds or None),
    ("tokens", lambda info: info.tokens or None),
]


def show_charts(ranking: Ranking) -> None:
    charts = [_scatter(ranking, cost, ranking.score, logarithmic=True) for cost in COSTS]
    if names := precision_and_recall(ranking):
        precision, recall = names
        across: Axis = (recall, lambda info: info.run.metrics[recall].value)
        charts.append(_scatter(ranking, across, precision, logarithmic=False))
    show_in_pairs([chart for chart in charts if chart is not None])


def show_in_pairs(drawn: Sequence[Any]) -> None:
    for start in range(0, len(drawn), 2):
        for column, chart in zip(st.columns(2), drawn[start : start + 2], strict=False):
            column.altair_chart(chart)


def _scatter(ranking: Ranking, across: Axis, score: str, *, logarithmic: bool) -> Any:
    title, value = across
    points = [
        {
            "run": ranking.benchmark.names[info.run.id],
            "label": brief(ranking.benchmark.names[info.run.id]),
            "focus": info.focus,
            "x": x,
            **vars(info.run.metrics[score]),
        }
        for info in ranking.infos
        if score in info.run.metrics and (x := value(info)) is not None
    ]
    if not points:
        return None
    used = [focus for focus in COLOURS if any(point["focus"] == focus for point in points)]
    scale = alt.Scale(type="log" if logarithmic else "linear", zero=False, padding=60, nice=False)
    axis = alt.Axis(format=".3~s" if title in ("parameters", "tokens") else "~g", tickCount=4)
    plot = alt.Chart({"values": points}, height=340, title=f"{score} against {title}").encode(
        x=alt.X("x:Q", title=title, scale=scale, axis=axis),
        color=alt.Color(
            "focus:N",
            scale=alt.Scale(domain=used, range=[COLOURS[focus] for focus in used]),
            legend=alt.Legend(orient="bottom", title=None),
        ),
        tooltip=[
            "run:N",
            alt.Tooltip("value:Q", title="score", format=".4f"),
            alt.Tooltip("x:Q", title=title, format=","),
        ],
    )
    upright = alt.Scale(zero=False, padding=10)
    intervals = plot.mark_rule(opacity=0.5).encode(
        y=alt.Y("low:Q", title=score, scale=upright), y2="high:Q"
    )
    scored = plot.encode(y=alt.Y("value:Q", title=score))
    chart = intervals + scored.mark_circle(size=90, opacity=0.9)
    if len(points) <= MOST_LABELLED:
        chart += scored.mark_text(dy=-12).encode(text="label:N")
    return chart
