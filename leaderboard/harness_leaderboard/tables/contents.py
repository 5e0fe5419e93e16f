"""The columns of each table."""

from collections.abc import Sequence

from harness import Difference
from harness.analysis import Agreement
from harness_leaderboard.queries.findings import Finding
from harness_leaderboard.queries.published import Published
from harness_leaderboard.queries.ranking import Place, Ranking
from harness_leaderboard.queries.ratings import Rated, Ratings
from harness_leaderboard.queries.wording import also_differs
from harness_leaderboard.tables.formats import Cell, Table

DIFFERENCE = ("difference", "low", "high", "p", "verdict", "detectable")


def of_findings(findings: Sequence[Finding]) -> Table:
    columns = ["benchmark", "A", "B", "score", "A's score", "B's score", *DIFFERENCE]
    columns += [
        "A's tokens",
        "B's tokens",
        "A's seconds",
        "B's seconds",
        "differs in",
        "run A",
        "run B",
    ]
    rows = []
    for finding in findings:
        benchmark, a, b, *_ = finding.match
        runs = (a.run, b.run)
        rows.append(
            [
                benchmark.name,
                *(benchmark.names[run.id] for run in runs),
                finding.score,
                *(s.value if (s := run.metrics.get(finding.score)) else None for run in runs),
                *_difference(finding.comparison.headline),
                *(info.tokens or None for info in (a, b)),
                *(run.model_seconds or None for run in runs),
                "; ".join(also_differs(a, b)),
                *(run.id for run in runs),
            ]
        )
    return Table(columns, rows)


def of_ranking(ranking: Ranking, places: Sequence[Place]) -> Table:
    columns = ["rank", "model", ranking.score, "low", "high", "against the best", "focus"]
    columns += ["parameters", "quantisation", "backend", "tokens", "seconds", "run"]
    rows: list[list[Cell]] = [
        [
            rank,
            ranking.benchmark.names[info.run.id],
            *(score.value, score.low, score.high),
            standing,
            *(info.focus, info.size, info.quantization or "", info.run.backend),
            *(info.tokens or None, info.run.model_seconds or None, info.run.id),
        ]
        for rank, info, score, standing in places
    ]
    return Table(columns, rows)


def of_published(figures: Sequence[Published]) -> Table:
    scores = list(dict.fromkeys(name for figure in figures for name in figure.scores))
    rows = [
        [f.task, f.system, f.setting, f.split, *map(f.scores.get, scores), f.source, f.note]
        for f in figures
    ]
    return Table(["task", "published system", "setting", "split", *scores, "source", "note"], rows)


def of_rated(ratings: Ratings, rated: Sequence[Rated]) -> Table:
    columns = ["category", "model", "rating", "low", "high", "examples", "raters"]
    columns += ["against the best", "its low", "its high", *DIFFERENCE[3:], "run"]
    rows = [
        [
            row.category,
            ratings.benchmark.names[row.info.run.id],
            *(row.score.value, row.score.low, row.score.high, row.examples, row.raters),
            *_difference(row.against_best),
            row.info.run.id,
        ]
        for row in rated
    ]
    return Table(columns, rows)


def of_agreement(agreement: Sequence[Agreement]) -> Table:
    return Table(
        ["category", "answered by several", "same answer", "Krippendorff's alpha"], agreement
    )


def _difference(found: Difference | None) -> list[Cell]:
    return [getattr(found, name) if found else None for name in DIFFERENCE]
