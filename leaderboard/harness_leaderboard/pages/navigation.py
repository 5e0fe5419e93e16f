"""The board: its pages, and what all of them do."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from harness import UserError
from harness_leaderboard.pages import examples, helped, html, pairs, ranking, ratings, run
from harness_leaderboard.pages.html import tag
from harness_leaderboard.pages.published import show_no_runs
from harness_leaderboard.queries.board import Board, read_board

PAGES: dict[str, tuple[str, Callable[[Board], None]]] = {
    "pairs": ("Monolingual against multilingual", pairs.show),
    "ranking": ("Ranking", ranking.show),
    "helped": ("What helped", helped.show),
    "examples": ("Examples", examples.show),
    "ratings": ("Human ratings", ratings.show),
    "run": ("A run", run.show),
}


def show_board() -> None:
    st.set_page_config("Vernacular Harness", layout="wide")
    pages = [
        st.Page(partial(_page, title, show), title=title, url_path=path, default=path == "pairs")
        for path, (title, show) in PAGES.items()
    ]
    st.navigation(pages, position="top").run()


def _page(title: str, show: Callable[[Board], None]) -> None:
    html.add_styles()
    html.show(tag("h1", title))
    # A query finds some problems only after the top of the page is drawn.
    top = st.empty()
    board = read_board()
    try:
        if board.runs:
            show(board)
        else:
            show_no_runs()
    except UserError as error:
        board.problems.append(str(error))
    if board.problems:
        with top:
            html.show(map(html.warning, dict.fromkeys(board.problems)))
