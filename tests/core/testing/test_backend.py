"""The check passes a sound backend, and names the rule that each faulty one breaks."""

import itertools

import pytest

import harness
from harness import Entry, Reply


class Sound(harness.Backend):
    def identity(self):
        return {}

    def generate(self, requests):
        yield {request: Reply("ja") for request in requests}

    def log_probabilities(self, requests):
        yield {r: Reply(log_probability=-float(len(r.continuation.split()))) for r in requests}


@harness.hookimpl
def harness_backends():
    return [Entry("sound", f"{__name__}:Sound")]


def each(reply):
    return lambda _, requests: [{request: reply(request, requests) for request in requests}]


def scoring(value):
    return each(lambda request, batch: Reply(log_probability=float(value(request, batch))))


@pytest.fixture(autouse=True)
def registered(request):
    harness.plugins().register(request.module)
    yield
    harness.plugins().unregister(request.module)


def test_a_sound_backend_passes_with_or_without_likelihoods(monkeypatch):
    assert harness.check_backend("sound:x") is None
    monkeypatch.delattr(Sound, "log_probabilities")
    assert harness.check_backend("sound:x") is None
    assert not harness.open_backend("sound:x").has_likelihoods()


COUNTER = itertools.count()


@pytest.mark.parametrize(
    ("method", "faulty", "rule"),
    [
        ("identity", lambda _: {"at": next(COUNTER)}, "same when reopened"),
        ("identity", lambda _: {"a": {1}}, "is JSON"),
        ("generate", lambda _, requests: [{requests[0]: Reply("ja")}], "answered once"),
        ("generate", each(lambda r, _: Reply(r.prompt + " ja")), "repeat its prompt"),
        ("generate", each(lambda _, batch: Reply(str(len(batch)))), "same alone as in a batch"),
        ("generate", each(lambda *_: Reply("ja", reply_tokens=99)), "max_tokens"),
        ("spare_tokens", lambda _, request: 999 - request.max_tokens, "too long"),
        ("log_probabilities", scoring(lambda *_: 1), "at most 0"),
        ("log_probabilities", scoring(lambda _, batch: -len(batch)), "same alone as in a batch"),
        ("log_probabilities", scoring(lambda r, _: -len(r.continuation)), "a space counts"),
        ("log_probabilities", scoring(lambda r, _: r.whole_answer - 2), "with its end"),
        ("log_probabilities", scoring(lambda *_: -1), "add up"),
    ],
)
def test_a_fault_is_named(monkeypatch, method, faulty, rule):
    monkeypatch.setattr(Sound, method, faulty)
    with pytest.raises(AssertionError, match=rule):
        harness.check_backend("sound:x")
