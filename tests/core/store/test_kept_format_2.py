"""The kept store of format 2 opens whole."""

import tarfile

import duckdb
import pytest

import harness
from harness.store import known_models, read_ratings
from harness_leaderboard.queries.board import read_board
from harness_leaderboard.queries.helped import changes
from support import REPOSITORY


@pytest.fixture(autouse=True)
def store():
    with tarfile.open(REPOSITORY / "tests/stores/format-2.tar.xz") as archive:
        archive.extractall(filter="data")


def test_its_runs_describe_themselves():
    runs = lexicon, parent, trained, judged, _ = harness.Store().runs()
    assert [(run.task, run.model, len(harness.explain(run))) for run in runs] == [
        ("germeval_full", "lexicon", 31),
        ("capitals", "smollm2-135m", 3),
        ("capitals", "trained", 3),
        ("affective_generation", "smollm2-135m", 2),
        ("dialogue_fr", "smollm2-135m", 2),
    ]
    assert (parent.declaration["licence"], parent.prompting) == ("CC0-1.0", "chat")
    assert (parent.device, parent.number_format) == ("cpu", "float32")
    assert (parent.training_data, trained.training_data) == (
        trained.adaptations[0].training_data,
        "",
    )
    assert harness.show(trained)[1].metadata == {"kontinent": "Asien", "notiz": "neu"}
    assert (judged.metric_usage["affect"].requests, lexicon.metric_usage) == (154, {})


def test_its_database_system_and_ratings_open_whole(caplog):
    runs = harness.Store().runs()
    assert known_models()["trained"].adaptations == runs[2].adaptations
    assert harness.compare("trained", runs[1].id).differences == [
        ("shots", "0", "1"),
        ("training", "lora", "none"),
    ]
    assert [match.topic for match in changes(read_board())] == ["lora"]
    assert harness.run("germeval_full", "lexicon", split="sample") == runs[0]
    with duckdb.connect("results/results.duckdb", read_only=True) as database:
        query = "SELECT count(DISTINCT run), count(*), count(metadata->>'notiz') FROM examples"
        assert database.sql(query).fetchall() == [(5, 41, 3)]
    assert [(rating.rater, rating.run) for rating in read_ratings()] == [("test", runs[-1].id)]
    assert caplog.messages == []
