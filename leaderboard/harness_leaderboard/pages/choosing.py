"""Choosing two runs of a benchmark."""

import streamlit as st

from harness_leaderboard.pages import controls, html
from harness_leaderboard.pages.controls import WIDE
from harness_leaderboard.queries.board import Board
from harness_leaderboard.queries.findings import Match


def two_runs(board: Board, *, with_text: bool = False) -> Match | None:
    offered = {
        id: {e.run.id: b.names[e.run.id] for e in b.infos if e.run.has_text or not with_text}
        for id, b in board.benchmarks.items()
    }
    names = {id: board.benchmarks[id].name for id, runs in offered.items() if len(runs) > 1}
    if not names:
        html.show(html.note(f"This takes two runs {'of your own ' * with_text}on one benchmark."))
        return None
    id = controls.choose("Benchmark", "benchmark", names, resets=("a", "b", "score"), width=WIDE)
    benchmark = board.benchmarks[id]
    a = controls.choose("Run A", "a", offered[id], width=WIDE)
    if st.query_params.get("b") == a:
        del st.query_params["b"]
    others = {run: name for run, name in offered[id].items() if run != a}
    b = controls.choose("Run B", "b", others, width=WIDE)
    return Match(
        benchmark, board.runs[a][1], board.runs[b][1], (benchmark.names[a], benchmark.names[b])
    )
