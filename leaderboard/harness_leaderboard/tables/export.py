"""`harness export TABLE FILE`. The settings are named as in the board's addresses."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import harness
from harness import UserError, unknown
from harness.util import write_new
from harness_leaderboard.queries import helped as helped_query
from harness_leaderboard.queries import pairs as pairs_query
from harness_leaderboard.queries import published as published_query
from harness_leaderboard.queries import ranking as ranking_query
from harness_leaderboard.queries.board import Board, read_board
from harness_leaderboard.queries.findings import all_findings, page_count
from harness_leaderboard.queries.ratings import Ratings, ratings
from harness_leaderboard.tables import contents
from harness_leaderboard.tables.formats import FORMATS, Table

View = TypeVar("View", bound=harness.Options)
Exporter = Callable[[Path, Mapping[str, object]], None]

log = logging.getLogger("harness")


class OfLanguage(harness.Options):
    language: str | None = None


class OfTask(harness.Options):
    task: str | None = None


class OfBenchmark(harness.Options):
    benchmark: str | None = None


class OfChange(OfBenchmark):
    change: str | None = None


class OfRanking(OfBenchmark, ranking_query.Filters):
    pass


def exporter(view_class: type[View]) -> Callable[[Callable[[Board, View], Table]], Exporter]:
    def wrap(make: Callable[[Board, View], Table]) -> Exporter:
        def export(file: Path, settings: Mapping[str, object]) -> None:
            if file.suffix.lower() not in FORMATS:
                raise UserError(f"{file} must end in .csv, .md or .tex, which says the format.")
            for key in settings.keys() - view_class.model_fields.keys():
                raise unknown("option", key, view_class.model_fields)
            board = read_board()
            table = make(board, view_class.from_settings(settings))
            for problem in dict.fromkeys(board.problems):
                log.warning("%s", problem)
            if not table.rows:
                raise UserError(
                    "That table has no rows. `harness leaderboard` says what is lacking."
                )
            write_new(file, FORMATS[file.suffix.lower()](table))

        return export

    return wrap


@exporter(OfLanguage)
def pairs(board: Board, view: OfLanguage) -> Table:
    languages = [view.language] if view.language else pairs_query.languages(board)
    matches = (pairs_query.pairs(board, language).matches for language in languages)
    return contents.of_findings([found for some in matches for found in all_findings(board, some)])


@exporter(OfRanking)
def ranking(board: Board, view: OfRanking) -> Table:
    ranked = ranking_query.ranking(board, board.benchmark(view.benchmark), view)
    pages = (ranked.places(board, number + 1) for number in range(page_count(ranked.infos)))
    return contents.of_ranking(ranked, [place for page in pages for place in page])


@exporter(OfChange)
def helped(board: Board, view: OfChange) -> Table:
    matches = helped_query.changes(board, view.benchmark, view.change)
    return contents.of_findings(all_findings(board, matches))


@exporter(OfTask)
def published(board: Board, view: OfTask) -> Table:
    by_task = published_query.published()
    if view.task and view.task not in by_task:
        raise unknown("task with published figures", view.task, by_task)
    return contents.of_published(
        [f for task in by_task if view.task in (None, task) for f in by_task[task]]
    )


@exporter(OfBenchmark)
def rated(board: Board, view: OfBenchmark) -> Table:
    found = _ratings(board, view)
    return contents.of_rated(found, found.scores(board))


@exporter(OfBenchmark)
def agreement(board: Board, view: OfBenchmark) -> Table:
    return contents.of_agreement(_ratings(board, view).agreement())


def _ratings(board: Board, view: OfBenchmark) -> Ratings:
    found = ratings(board)
    if not found:
        raise UserError(
            next(iter(board.problems), "There are no ratings. `harness rate` collects them.")
        )
    rated_only = Board({id: board.benchmarks[id] for id in found}, board.catalogue)
    return found[rated_only.benchmark(view.benchmark).id]
