import csv
import shlex
from pathlib import Path

import pytest

import harness
from harness.analysis import corrected, disagreements, measures_of
from harness.tasks import Piece
from harness_leaderboard.queries.board import read_board
from harness_leaderboard.queries.commands import Commands
from harness_leaderboard.queries.examples import side_by_side
from harness_leaderboard.queries.findings import findings
from harness_leaderboard.queries.helped import changes
from harness_leaderboard.queries.pairs import languages, pairs
from harness_leaderboard.queries.published import published
from harness_leaderboard.queries.ranking import Filters, ranking
from harness_leaderboard.queries.wording import also_differs
from support import REPOSITORY, install_plugin, json_lines
from support.board import scored, write_task


@pytest.fixture
def task(toys):
    return write_task()


def add_models(text):
    with Path("models.toml").open("a") as file:
        file.write(text)


def places(filters=None, benchmark=None):
    board = read_board()
    ranked = ranking(board, board.benchmark(benchmark), Filters(**filters or {}))
    return [(p.rank, p.info.run.model, p.standing) for p in ranked.places(board, 1)]


@pytest.mark.slow
def test_a_model_meets_its_counterpart_only_with_the_same_settings(task, tmp_path):
    mono, multi = harness.run_all([task], ["mono", "multi"])
    harness.run(task, "mono", settings={"shots": 2, "prompt": "{q}\n", "model.batch_size": 4})
    board = read_board()
    [match], [gap] = pairs(board, "de")
    [found] = findings(board, [match])
    assert found.comparison.headline == harness.compare(mono, multi).metrics["exact_match"]
    assert found.sentence == "mono is better than multi in exact_match, by 0.5000."
    assert also_differs(match.a, match.b) == ["size: 7B against 100M"]
    assert (languages(board), pairs(board, "fr")) == (["de", "fr"], ([], []))
    json_lines(*shlex.split(gap.script.text)[1:], **install_plugin(tmp_path, "support.plugin"))
    matches, gaps = pairs(read_board(), "de")
    assert (len(matches), gaps) == (2, [])


def test_a_model_is_monolingual_only_in_its_language(toys):
    list(harness.run_all([write_task("fr")], ["mono", "multi"]))
    assert pairs(read_board(), "fr").matches == pairs(read_board(), "de").matches == []
    assert places({"focus": "other language"}) == [(1, "mono", "best")]


def test_quantised_models_are_paired_with_each_other_and_compared_with_their_parents(task):
    for parent in ("mono", "multi"):
        add_models(f'[{parent}4]\nsource = "knows:3"\nparent = "{parent}"\noptions.bits = "nf4"\n')
    list(harness.run_all([task], ["mono4", "multi"]))
    matches, gaps = pairs(read_board(), "de")
    assert (matches, [gap.lacking for gap in gaps]) == ([], ["bnb4:multi", "mono"])
    list(harness.run_all([task], ["mono", "multi4"]))
    board = read_board()
    assert [m.names for m in pairs(board, "de").matches] == [("mono4", "multi4"), ("mono", "multi")]
    costs = findings(board, changes(board))
    assert [(f.match.a.run.model, f.match.b.run.model) for f in costs] == [
        ("mono4", "mono"),
        ("multi4", "multi"),
    ]
    assert costs[0].sentence.startswith("nf4 is worse than full precision")


def test_models_can_be_paired_after_they_have_run(task):
    scored(task, "mine", dict.fromkeys(range(1, 31), "a0"))
    scored(task, "multi", dict.fromkeys(range(1, 31), "a1"))
    add_models('[mine]\nsource = "hf:x"\nparent = "mono"\ncounterpart = "multi"\n')
    assert [match.names for match in pairs(read_board(), "de").matches] == [("mine", "multi")]


@pytest.mark.slow
def test_a_change_is_one_setting_against_its_default(task):
    sweep = [{"shots": 4}, {}, {"shots": 1}, {"shots": 1, "seed": 7}, {"model.batch_size": 9}]
    list(harness.run_all([task], ["mono"], settings=sweep))
    harness.run(task, "multi", settings={"shots": 3})
    board = read_board()
    found = findings(board, changes(board))
    assert [(f.match.names, round(30 * f.comparison.headline.difference)) for f in found] == [
        (("shots=4", "shots=0"), 8),
        (("shots=1", "shots=0"), 2),
        (("seed=7", "seed=0"), 0),
    ]
    alone = harness.compare(found[0].match.a.run, found[0].match.b.run).headline
    assert found[0].comparison.headline.p == pytest.approx(3 * alone.p)


@pytest.mark.slow
def test_a_ranking_says_who_cannot_be_told_from_the_best(task):
    list(harness.run_all([task], ["multi", "knows:19", "mono", "knows:20"]))
    limited = harness.run(task, "knows:30", limit=10)
    tied = "too close to tell"
    assert places() == [
        (1, "mono", "best"),
        (1, "knows:20", tied),
        (3, "knows:19", tied),
        (4, "multi", "worse"),
    ]
    assert places({"size": "small"}) == places({"focus": "multilingual"}) == [(1, "multi", "best")]
    assert places({"backend": "hf"}) == []
    apart, _ = read_board().runs[limited.id]
    assert "not ranked: limited" in apart.name
    assert places(benchmark=apart.id) == [(None, "knows:30", "best")]


def test_lower_can_be_better_and_tokens_are_no_common_unit(toys):
    ids = [
        result.id for result in harness.show(harness.run("perplexity", "upper:a", split="sample"))
    ]
    scored("perplexity", "poor", dict.fromkeys(ids, -900), split="sample")
    assert [model for _, model, _ in places()] == ["upper:a", "poor"]
    board = read_board()
    assert (
        ranking(board, board.benchmark(None), Filters(score="bits_per_byte")).higher_is_better
        is False
    )
    assert measures_of(board.benchmark(None).first)["token_perplexity"].per


def test_the_largest_disagreements_come_first(task):
    gold = {n + 1: f"a{n}" for n in range(30)}
    a, b = scored(task, "a", gold | {7: "x", 9: "x"}), scored(task, "b", gold | {7: "y", 20: "y"})
    ordered = disagreements(a, b, "exact_match")
    assert [(d.id, d.a, d.b, d.differs) for d in ordered[:4]] == [
        ("9", 0, 1, True),
        ("20", 1, 0, True),
        ("7", 0, 0, True),
        ("1", 1, 1, False),
    ]
    [example] = side_by_side(a, b, ordered[:1])
    assert [label for label, _ in example.shared] == ["q", "gold"]
    assert example.a.lines == [("predicted", [Piece("x")])]


@pytest.mark.slow
def test_the_command_repeats_the_run(task, tmp_path):
    settings = {"shots": 1, "stop": ["'", "\n"], "prompt": "{q}\n", "model.bits": "a b"}
    runs = [harness.run(task, "mono", limit=9, settings=settings)]
    runs.append(scored(task, "$(date) 'x'", {1: "a0"}, partial=True))
    plugin = install_plugin(tmp_path, "support.plugin")
    for run in runs:
        [again] = json_lines(*shlex.split(Commands({}).repeating(run).text)[1:], **plugin)
        assert again["run"] == run.id


def test_damage_is_named_and_the_board_writes_nothing(task):
    _, multi, _ = harness.run_all([task], ["mono", "multi", "knows:1"])
    Path("results/results.duckdb").unlink()
    Path("results/runs/cut.parquet").write_bytes(b"PAR1")
    body = Path(f"results/runs/{multi.id}.parquet")
    body.write_bytes(b"PAR1" + b"\0" * 200 + body.read_bytes()[204:])
    before, board = set(Path().rglob("*")), read_board()
    found = ranking(board, board.benchmark(None), Filters()).places(board, 1)
    assert [place.standing for place in found] == ["best", "not tested", "worse"]
    assert ["cut.parquet" in board.problems[0], body.name in board.problems[1]] == [True, True]
    assert set(Path().rglob("*")) == before


def test_the_published_figures_are_those_of_the_sources(cases):
    lines = (REPOSITORY.parent / "shared/published.csv").read_text("utf-8").splitlines()
    keys = ("task", "split", "system", "setting", "source", "metric")
    expected = {tuple(map(row.get, keys)): float(row["value"]) for row in csv.DictReader(lines)}
    assert expected == {
        (f.task, f.split, f.system, f.setting, f.source, metric): value
        for figures in published().values()
        for f in figures
        for metric, value in f.scores.items()
    }


def test_scored_predictions_meet_the_plainest_run_of_the_other_side(task):
    plain, _ = harness.run_all([task], ["multi"], settings=[{}, {"shots": 1}])
    scored(task, "mono", dict.fromkeys(range(1, 31), "a0"))
    [match], [gap] = pairs(read_board(), "de")
    assert (match.b.run, gap.present.setup.get("shots")) == (plain, "1")
    assert "backend: predictions against knows" in also_differs(match.a, match.b)


def test_partial_runs_meet_only_on_the_same_examples_and_few_groups_get_no_standing(task):
    for name, first in (("a", 1), ("b", 1), ("c", 11)):
        scored(
            task,
            name,
            {n: f"a{n - 1}" if name == "a" else "x" for n in range(first, first + 4)},
            partial=True,
        )
    together, alone = sorted(read_board().benchmarks.values(), key=lambda b: -len(b.infos))
    assert len(alone.infos) == 1
    assert places(benchmark=together.id) == [(None, "a", "best"), (None, "b", "not tested")]


def test_an_interval_that_excludes_zero_is_not_called_too_close(task):
    runs = list(harness.run_all([task], ["knows:16", "knows:10"]))
    comparison = harness.compare(*runs)
    assert comparison.headline.verdict == "better"
    assert (
        corrected([comparison] * 3)[0]
        .summary()
        .endswith(
            "by +0.2000 in exact_match, which could be chance with 30 examples and 3 comparisons."
        )
    )
