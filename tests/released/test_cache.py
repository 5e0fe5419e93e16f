"""The replies of an API that the released version cached are not paid for again."""

import shutil

import pytest

import harness
from support.api import completion, scripted
from support.samples import RELEASED

# The server's address is part of every key.
PORT = 18431


@pytest.fixture
def server(words):
    shutil.copytree(RELEASED / "cache", "cache")
    with scripted(lambda asked: completion(asked, "Land"), port=PORT) as server:
        yield server


def test_its_answers_are_not_asked_for_again(server):
    run = harness.run("nouns", server.model, limit=1)
    assert [result.output for result in harness.show(run)] == ["Haus"]
    assert (server.asked, run.cache.from_cache, run.cache.undated) == ([], 1, 1)


def test_only_its_replies_without_an_answer_are_asked_for_again(server):
    """One was empty, and one was reasoning in a markup that it took for the answer."""
    run = harness.run("nouns", server.model)
    assert sorted(asked.prompt.split()[2] for asked in server.asked) == ["101", "102"]
    assert (run.cache.from_cache, run.metrics["exact_match"].value) == (6, 7 / 8)
    assert (harness.run("nouns", server.model), len(server.asked)) == (run, 2)


def test_fresh_replaces_them(server):
    harness.run("nouns", server.model, fresh=True)
    run = harness.run("nouns", server.model)
    assert (len(server.asked), run.metrics["exact_match"].value) == (8, 0.5)


@pytest.mark.parametrize("task", ["labels.toml", "text.toml"])
@pytest.mark.parametrize("shots", [0, 2])
def test_nor_are_its_answers_for_a_task_file(task, shots):
    shutil.copytree(RELEASED / "task_files", ".", dirs_exist_ok=True)
    with scripted(lambda asked: completion(asked, "schlecht"), port=PORT) as server:
        run = harness.run(task, server.model, settings={"shots": shots})
    # One token is asked for, to see whether the server gives likelihoods.
    written = [asked for asked in server.asked if asked.body["max_tokens"] > 1]
    assert (written, run.cache.from_cache) == ([], 4)
    assert {result.requests[0].reply for result in harness.show(run)} == {"gut"}
