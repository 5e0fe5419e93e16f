"""Choosing two runs of a benchmark."""

import streamlit as st

from harness_leaderboard.pages import controls, html
from harness_leaderboard.pages.controls import WIDE
from harness_leaderboard.queries.board import Board
from harness_leaderboard.queries.findings import Match


def two_runs(board: Board) -> Match | None:
    names = {id: b.name for id, b in board.benchmarks.items() if len(b.entrants) > 1}
    if not names:
        html.show(html.note("This takes two runs of one benchmark."))
        return None
    id = controls.choose("Benchmark", "benchmark", names, resets=("a", "b", "score"), width=WIDE)
    benchmark = board.benchmarks[id]
    a = controls.choose("Run A", "a", benchmark.names, width=WIDE)
    if st.query_params.get("b") == a:
        del st.query_params["b"]
    others = {id: name for id, name in benchmark.names.items() if id != a}
    b = controls.choose("Run B", "b", others, width=WIDE)
    return Match(
        benchmark, board.runs[a][1], board.runs[b][1], (benchmark.names[a], benchmark.names[b])
    )
