"""What raters made of the runs."""

from collections.abc import Sequence
from itertools import groupby

from harness_leaderboard.pages import controls, html, wording
from harness_leaderboard.pages.forest import span
from harness_leaderboard.pages.html import tag
from harness_leaderboard.queries.board import Board
from harness_leaderboard.queries.ratings import Rated, Ratings, ratings
from harness_leaderboard.tables import contents
from harness_leaderboard.tables.formats import cell_text

HOW = "harness run --task dialogue_fr --model MODEL_A --model MODEL_B\nharness rate"
VERDICTS = {"undecided": "too close to tell"}


def show(board: Board) -> None:
    if not (rated := ratings(board)):
        html.show(
            tag("p", "Nobody has rated a run yet. These open a blind rating page:"),
            html.command(HOW),
        )
        return
    names = {id: found.benchmark.name for id, found in rated.items()}
    found = rated[controls.choose("Benchmark", "benchmark", names, width=controls.WIDE)]
    scores = found.scores(board)
    for category, rows in groupby(scores, lambda row: row.category):
        html.show(tag("h3", category), _table(found, list(rows)))
    html.show(html.note("From 0 to 1. Intervals cover other examples, but not other raters."))
    controls.downloads(contents.of_rated(found, scores), "rated")
    html.show(tag("h2", "Agreement"))
    if not (table := contents.of_agreement(found.agreement())).rows:
        html.show(tag("p", "No text has been rated by two people yet."))
        return
    html.show(
        html.table(
            table.columns, [list(map(cell_text, row)) for row in table.rows], table.columns[1:]
        ),
        html.note("Alpha is 1 where raters always agree, and 0 where they agree as by chance."),
    )
    controls.downloads(table, "agreement")


def _table(found: Ratings, rows: Sequence[Rated]) -> html.Content:
    cells = [
        [
            html.run_link(row.info.run, found.benchmark.names[row.info.run.id]),
            cell_text(row.score.value),
            [
                span(row.score.low, row.score.value, row.score.high, 0, 1),
                html.note(wording.interval(row.score)),
            ],
            _against_best(row),
            str(row.examples),
            str(row.raters),
        ]
        for row in rows
    ]
    columns = ["model", "rating", "95% interval", "against the best", "examples", "raters"]
    return html.table(columns, cells, ["rating", "examples", "raters"])


def _against_best(row: Rated) -> html.Content:
    if (found := row.against_best) is None:
        return None
    verdict = tag("span", VERDICTS.get(found.verdict, found.verdict), kind="badge")
    return [verdict, html.note(wording.difference(found))]
