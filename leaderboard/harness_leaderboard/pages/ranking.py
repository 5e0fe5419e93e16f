"""The ranking of one benchmark."""

from collections.abc import Sequence

from harness_leaderboard.pages import controls, html, wording
from harness_leaderboard.pages.charts import show_charts
from harness_leaderboard.pages.forest import span
from harness_leaderboard.pages.html import tag
from harness_leaderboard.pages.published import show_published
from harness_leaderboard.queries.board import Benchmark, Board
from harness_leaderboard.queries.published import published
from harness_leaderboard.queries.ranking import (
    BEST,
    NOT_RANKED,
    TIED,
    WORSE,
    Filters,
    Place,
    Ranking,
    ranking,
)
from harness_leaderboard.queries.wording import size_text
from harness_leaderboard.tables import contents
from harness_leaderboard.tables.formats import cell_text

SIZES = {"small": "under 1B", "medium": "1B to 10B", "large": "10B and more"}
FILTERS = ("score", "focus", "size", "backend")


def show(board: Board) -> None:
    with controls.row():
        codes = {b.last.language for b in board.benchmarks.values()}
        codes |= {figures[0].language for figures in published().values()}
        names = {code: wording.language_name(code) for code in sorted(codes)}
        language = controls.narrow("Language", "language", names, resets=("benchmark", *FILTERS))
        choices = _choices(board, language)
        chosen = controls.choose(
            "Benchmark", "benchmark", choices, resets=FILTERS, width=controls.WIDE
        )
    if chosen not in board.benchmarks:
        show_published(chosen)
        return
    benchmark = board.benchmarks[chosen]
    with controls.row():
        ranked = ranking(board, benchmark, _filters(benchmark))
        places = ranked.places(board, controls.page_number(ranked.infos))
    if places:
        html.show(
            tag("p", _answer(ranked, places), kind="answer"), _table(ranked, places), _key(ranked)
        )
        controls.downloads(contents.of_ranking(ranked, places), "ranking")
        show_charts(ranked)
    else:
        html.show(tag("p", "No run of this benchmark passes these filters."))
    if benchmark.first.task in published():
        show_published(benchmark.first.task)


def _choices(board: Board, language: str | None) -> dict[str, str]:
    ours = [b for b in board.benchmarks.values() if language in (None, b.last.language)]
    run = {benchmark.first.task for benchmark in ours}
    return {benchmark.id: benchmark.name for benchmark in ours} | {
        task: f"{task} (published figures only)"
        for task, figures in published().items()
        if task not in run and language in (None, figures[0].language)
    }


def _filters(benchmark: Benchmark) -> Filters:
    infos = benchmark.infos
    options = {
        "focus": controls.plain(sorted({info.focus for info in infos})),
        "size": SIZES,
        "backend": controls.plain(sorted({info.run.backend for info in infos})),
    }
    score = controls.choose("Score", "score", controls.plain(benchmark.scores or [""]))
    chosen = {key: controls.narrow(key.capitalize(), key, options[key]) for key in options}
    return Filters.model_validate({"score": score, **chosen})


def _answer(ranked: Ranking, places: Sequence[Place]) -> str:
    if ranked.higher_is_better is None:
        return f"Runs are not ranked by {ranked.score}: it has no test, direction or common unit."
    if not ranked.sound:
        return "No run is ranked, since each has mostly faulty replies."
    best = ranked.benchmark.names[ranked.infos[0].run.id]
    run = "run" if len(ranked.sound) == len(ranked.infos) else "run with sound replies"
    if len(ranked.sound) == 1:
        return f"{best} is the only {run}."
    tied = sum(place.standing == TIED for place in places)
    here = " on this page" if len(places) < len(ranked.infos) else ""
    others = f"{tied} other run{'s' * (tied != 1)}{here} cannot be told from it."
    all_worse = all(place.standing in (BEST, WORSE, NOT_RANKED) for place in places)
    rest = f" Every other {run}{here} is worse." if all_worse else f" {others}" if tied else ""
    return f"{best} has the best {ranked.score}.{rest}"


def _table(ranked: Ranking, places: Sequence[Place]) -> html.Content:
    scores = [place.score for place in places]
    start = min(score.value if score.low is None else score.low for score in scores)
    end = max(score.value if score.high is None else score.high for score in scores)
    rows = [
        [
            cell_text(rank),
            html.run_link(info.run, ranked.benchmark.names[info.run.id]),
            cell_text(score.value),
            [
                span(score.low, score.value, score.high, start, end),
                html.note(wording.interval(score)),
            ],
            tag("span", standing, kind="badge top" if standing in (BEST, TIED) else "badge"),
            info.focus,
            size_text(info.size) if info.size else "",
            " ".join(filter(None, [info.run.backend, info.quantization])),
            f"{info.tokens:,}" if info.tokens else "",
            wording.duration(info.run.model_seconds),
        ]
        for rank, info, score, standing in places
    ]
    columns = [
        "#",
        "model",
        ranked.score,
        "95% interval",
        "against the best",
        "focus",
        "size",
        "backend",
        "tokens",
        "time",
    ]
    return html.table(columns, rows, numeric=["#", ranked.score, "size", "tokens", "time"])


def _key(ranked: Ranking) -> html.Content:
    run, apart = ranked.benchmark.last, ranked.benchmark.kept_apart
    return html.note(
        f"{run.examples:,} examples in {run.groups:,} groups. ",
        "Lower is better. " if ranked.higher_is_better is False else "",
        f"These runs get no rank ({', '.join(apart)}). " if apart else "",
        "Each run is tested against the best on the same examples, with Holm's correction, "
        "so two runs can differ even where their intervals overlap.",
    )
