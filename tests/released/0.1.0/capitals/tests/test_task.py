"""Run `pip install -e .` first: the harness finds a plugin through its entry point."""

import pytest

import harness


class KnowsParis(harness.Backend):
    """Stands in for a model, so that the test is quick and its score is known."""

    def identity(self):
        return {}

    def generate(self, requests):
        yield {request: harness.Reply("Paris.") for request in requests}


class Hooks:
    @harness.hookimpl
    def harness_backends(self):
        return [harness.Entry("paris", f"{__name__}:KnowsParis")]


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_RESULTS", str(tmp_path / "results"))
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    harness.plugins().register(hooks := Hooks())
    yield "paris:always"
    harness.plugins().unregister(hooks)


def test_one_answer_of_eight_is_right(model):
    run = harness.run("capitals", model)
    assert run.examples == 8
    assert run.metrics["exact_match"].value == 1 / 8
