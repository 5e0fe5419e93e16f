"""The time that each page's queries take on 1,000 runs of 1,000 examples.

The runs are made up. The peer is one DuckDB query that sums the tallies of all their files.
"""

import os
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import duckdb
import numpy as np

import harness
from harness import ModelEntry, Result, Run, Score
from harness.analysis import disagreements
from harness.records import Call, Invocation
from harness.stats.intervals import INTERVAL_METHOD
from harness.store import Rating, run_files, save_ratings
from harness_leaderboard.queries import commands, examples, helped, pairs, ranking, ratings
from harness_leaderboard.queries.board import Board, read_board
from harness_leaderboard.queries.findings import findings, page_of
from harness_tasks.benchmarks.dialogue.questions import QUESTIONS

RUNS = EXAMPLES = 1000
SHOTS = 5
ROLES = ("cue", "source", "message", "addr", "topic", "medium", "evidence", "ptc")
random = np.random.default_rng(0)


def exact_match() -> list[dict[str, float]]:
    return [{"examples": 1, "matches": float(hit)} for hit in random.random(EXAMPLES) < 0.6]


def attribution() -> list[dict[str, float]]:
    names = [f"{role}_{side}" for side in ("shared", "gold", "predicted") for role in ROLES]
    shared = random.integers(4, size=(EXAMPLES, len(ROLES)))
    rows = np.hstack([shared, shared + 1, shared + random.integers(2, size=shared.shape)])
    return [dict(zip(names, row, strict=True)) for row in rows.astype(float).tolist()]


# The metric, its headline, its tallies and the groups. 18 is the most whose swaps are all tried.
SHAPES = {
    "a group for each example": ("exact_match", "exact_match", exact_match, EXAMPLES),
    "18 groups of 24 tallies, as GermEval": ("attribution", "joint_f1", attribution, 18),
}


def fill(folder: Path, metric: str, headline: str, tallies: Callable, groups: int) -> None:
    """All on one benchmark, which is the most work for every page."""
    folder.mkdir(parents=True)
    for number in range(RUNS):
        model, shots = divmod(number, SHOTS)
        pair, is_monolingual = divmod(model, 2)
        entry = ModelEntry(name=f"multi-{pair}", source="hf:x", focus="multilingual")
        if is_monolingual:
            own = {"focus": "monolingual", "languages": ("de",), "counterpart": entry.name}
            entry = ModelEntry(name=f"mono-{pair}", source="hf:x", **own)
        call = Call("", "Eine Frage. " * 100, "Antwort", None)
        results = [
            Result(
                str(at),
                str(at % groups),
                "Frage",
                "Antwort",
                str(row),
                {},
                {metric: row},
                {},
                [call],
            )
            for at, row in enumerate(tallies())
        ]
        run = Run(
            **dict.fromkeys(["task", "split", "data", "benchmark"], "made-up"),
            **{key: {} for key in ("identity", "libraries", "counts")},
            id=f"{number:012}",
            created=datetime.now(UTC),
            task_version=1,
            language="de",
            scoring={metric: {"version": 1}},
            model=entry.name,
            catalogue=entry,
            settings={"shots": shots},
            invocation=Invocation(verb="run", task="made-up", settings={"shots": shots}),
            examples=EXAMPLES,
            groups=groups,
            unranked=(),
            headline=headline,
            metrics={headline: Score(random.random(), 0, 1)},
            prompt_tokens=1,
            reply_tokens=1,
            model_seconds=1,
            interval_method=INTERVAL_METHOD,
        )
        run_files.write(run_files.path_of(folder, run.id), run, results)


def front_page(board: Board) -> object:
    return findings(board, page_of(pairs.pairs(board, "de").matches, 1))


def ranking_page(board: Board) -> object:
    return ranking.ranking(board, board.benchmark(None), ranking.Filters()).places(board, 1)


def helped_page(board: Board) -> object:
    return findings(board, page_of(helped.changes(board), 1))


def examples_page(board: Board) -> object:
    a, b = (info.run for info in board.benchmark(None).infos[:2])
    return examples.side_by_side(a, b, page_of(disagreements(a, b, a.headline), 1))


def run_page(board: Board) -> object:
    repeating = commands.Commands(board.catalogue).repeating
    return board.benchmark(None).names, repeating(board.benchmark(None).first)


def ratings_page(board: Board) -> object:
    [found] = ratings.ratings(board).values()
    return found.scores(board), found.agreement()


def add_ratings() -> None:
    """Made up too, in a store that is thrown away: three raters, four runs, 80 openings."""
    ids = []
    for name in "abcd":
        path = Path(f"{name}.jsonl")
        path.write_text('{"id": "casual-01", "output": "oui"}')
        ids.append(harness.score("dialogue_fr", path, name, partial=True).id)
    save_ratings(
        Rating(
            rater=rater, run=id, example=str(at), question=q.id, answer=random.choice([*q.answers])
        )
        for rater in "xyz"
        for id in ids
        for at in range(80)
        for q in QUESTIONS
    )


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def report(page: Callable[[Board], object], peer: float) -> None:
    def load() -> None:
        board = read_board()
        assert page(board)
        assert not board.problems

    taken = float(np.median([seconds(load) for _ in range(5)]))
    print(f"  {page.__name__}: {taken:.2f} s ({taken / peer:.2f} of DuckDB)", flush=True)


def measure(metric: str, *shape: object) -> None:
    fill(Path("results/runs"), metric, *shape)
    scan = "SELECT filename, sum(list_sum(map_values(tallies[?]))) FROM 'results/runs/*.parquet'"
    peer = seconds(partial(duckdb.execute, f"{scan} GROUP BY ALL", [metric]))
    run_files._remembered_run.cache_clear()
    print(f"  DuckDB: {peer:.2f} s. Reading all headers, once: {seconds(read_board):.2f} s")
    for page in (front_page, ranking_page, helped_page, examples_page, run_page):
        report(page, peer)
    # Scoring would first copy every run into the database.
    os.environ["HARNESS_RESULTS"] = "rated"
    add_ratings()
    for file in Path("rated").rglob("*.parquet"):
        file.rename(Path("results/runs", file.name))
    Path("rated/ratings.sqlite").rename("results/ratings.sqlite")
    os.environ["HARNESS_RESULTS"] = "results"
    report(ratings_page, peer)


if __name__ == "__main__":
    os.environ["HARNESS_RESULTS"] = "results"
    for name, shape in SHAPES.items():
        print(name)
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            measure(*shape)
