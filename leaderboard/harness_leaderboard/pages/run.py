"""All that is stored about one run."""

import json
from collections.abc import Mapping

import streamlit as st

import harness
from harness.analysis import Confusion
from harness.util import Json
from harness_leaderboard.pages import controls, html, wording
from harness_leaderboard.pages.curves import show_curves
from harness_leaderboard.pages.html import tag
from harness_leaderboard.pages.searches import show_searches
from harness_leaderboard.queries.board import Board
from harness_leaderboard.queries.commands import Commands, how_it_was_made
from harness_leaderboard.tables.formats import Table, cell_text

CREDITS = ("licence", "credit")


def show(board: Board) -> None:
    newest_first = sorted(board.runs.values(), key=lambda found: found[1].run.created, reverse=True)
    names = {e.run.id: f"{b.names[e.run.id]} on {b.name}" for b, e in newest_first}
    benchmark, info = board.runs[controls.choose("Run", "run", names, width=2 * controls.WIDE)]
    run = info.run
    facts = [
        f"Run {run.id}",
        f"{run.created:%Y-%m-%d %H:%M} UTC",
        f"{run.examples:,} examples in {run.groups:,} groups",
    ]
    if info.tokens:
        facts.append(f"{run.prompt_tokens:,} prompt and {run.reply_tokens:,} reply tokens")
    facts += [wording.duration(run.model_seconds), run.device or "", run.number_format or ""]
    html.show(
        tag("p", names[run.id], kind="answer"),
        html.note(
            ", ".join(filter(None, facts)),
            ". ",
            html.link("Its ranking", "ranking", benchmark=benchmark.id),
        ),
        html.warning(run.advice) if run.advice else None,
        tag("h3", "To repeat it"),
        html.script(Commands(board.catalogue).repeating(run), "So this may give another run."),
    )
    left, right = st.columns(2, gap="large")
    with left:
        rows = [[name, cell_text(s.value), wording.interval(s)] for name, s in run.metrics.items()]
        html.show(
            tag("h3", "Scores"), html.table(["score", "value", "95% interval"], rows, ["value"])
        )
        scores = [[name, s.value, s.low, s.high] for name, s in run.metrics.items()]
        controls.downloads(Table(["score", "value", "low", "high"], scores), "scores")
        _listed("Repairs and truncation", run.counts)
        _listed("Task", {key: (run.declaration or {}).get(key) or None for key in CREDITS})
        _listed("Versions", {"task": run.task_version, "data": run.data[:12], **run.libraries})
    with right:
        _listed("Settings", run.settings)
        _listed("Model", {key: value for key, value in run.identity.items() if key != "libraries"})
        _listed("Scoring", run.scoring)
        for made in info.run.adaptations:
            _listed(f"{made.name}: {made.recipe}", made.settings | made.counts)
            html.show(html.note(wording.training_cost(made)), html.command(how_it_was_made(made)))
    if found := harness.confusion(run):
        html.show(tag("h3", "Gold labels, and what was predicted"), _confusion(found))
    show_searches(info.run.adaptations)
    show_curves(info.run.adaptations)


def _confusion(found: Confusion) -> html.Content:
    rows = [
        [
            gold,
            *(
                tag("strong" if said == gold else "span", f"{count:,}")
                for said, count in zip(found.predicted, counts, strict=True)
            ),
        ]
        for gold, counts in found.rows.items()
    ]
    return html.table(["gold", *found.predicted], rows, found.predicted)


def _listed(title: str, values: Mapping[str, Json]) -> None:
    rows = [
        [
            key,
            tag(
                "span",
                value if isinstance(value, str) else json.dumps(value, ensure_ascii=False),
                kind="text",
            ),
        ]
        for key, value in values.items()
        if value is not None and value != {}
    ]
    if rows:
        html.show(tag("h3", title), html.table(["", ""], rows))
