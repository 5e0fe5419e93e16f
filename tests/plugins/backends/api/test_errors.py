import itertools
import signal
import subprocess
import threading
import time
from collections import Counter
from contextlib import closing
from email.utils import formatdate

import httpx2
import pytest

import harness
from harness import UserError
from harness_plugins.backends.api import errors, limits
from support import HARNESS, api, json_lines, refusal
from support.api import completion, error, scripted, shouting
from support.servers import closed_port

SAMPLE = ["run", "--task", "germeval_cues", "--split", "sample", "--model"]
FAULTS = [
    error(429, "Slow down", {"Retry-After": "0"}),
    error(500, "Oops"),
    api.BREAK_OFF,
    api.STALL,
    (200, b'{"choices": [{"message": {"content": "Die'),
    api.HANG_UP,
    error(408, "Too slow"),
    api.TRICKLE,
    (200, {"error": {"message": "Upstream failed"}}),
    (200, {"choices": []}),
    (200, {"choices": [{"message": {"content": "Die"}, "finish_reason": "abort"}]}),
    (200, b""),
    (502, b"<html>Bad gateway</html>"),
]


def gemini_quota(period, wait):
    message = f"You exceeded your current quota, please check your plan.\nPlease retry in {wait}."
    details = [{"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel"}]}]
    return 429, [{"error": {"code": 429, "message": message, "details": details}}]


def first_words(asked):
    words = asked.prompt.splitlines()[-2].split()
    return completion(asked, ", ".join(f"[{word}]" for word in words[1:4]))


def test_a_server_that_fails_a_third_of_its_requests_gives_the_same_scores(monkeypatch):
    monkeypatch.setattr(limits, "SHORTEST_TIMEOUT", 0.5)
    turns = itertools.cycle(step for fault in FAULTS for step in (fault, None, None))
    with scripted(first_words) as healthy, scripted(lambda a: next(turns) or first_words(a)) as ill:
        expected, found = (
            harness.run("germeval_cues", server.model, split="sample") for server in (healthy, ill)
        )
    assert len(ill.asked) >= len(healthy.asked) + len(FAULTS)
    assert 0 < expected.metrics["cue_f1"].value < 1
    assert (found.metrics, found.counts) == (expected.metrics, expected.counts)
    assert found.prompt_tokens == sum(asked.words for asked in healthy.asked)
    assert found.reply_tokens == 2 * len(healthy.asked)


@pytest.mark.slow
@pytest.mark.parametrize(("how", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_run_asks_only_for_what_it_lacks(how, status):
    answers = iter(range(10))
    with scripted(lambda a: api.STALL if next(answers, None) is None else first_words(a)) as server:
        with subprocess.Popen(
            [*HARNESS, *SAMPLE, server.model],
            stderr=subprocess.PIPE,
            # A background job inherits an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            # A request takes the place of an answered one only once that is saved.
            while len(server.asked) < 10 + 8 and process.poll() is None:
                time.sleep(0.01)
            process.send_signal(how)
            assert b"Traceback" not in process.communicate(timeout=60)[1]
        assert process.returncode == status
        server.script, server.asked = first_words, []
        resumed = json_lines(*SAMPLE, server.model)
        lacking, server.asked = len(server.asked), []
        assert json_lines(*SAMPLE, server.model, HARNESS_CACHE="empty") == resumed
    assert lacking == len(server.asked) - 10


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "tries", "expected"),
    [
        (error(401, "No"), 1, "wants a key. Put it in HARNESS_API_KEY"),
        (error(429, "No credit", code="insufficient_quota"), 1, "quota .* is spent"),
        (error(429, "You exceeded your current quota."), 1, "quota .* is spent"),
        (gemini_quota("Day", "20s"), 1, "quota .* is spent"),
        (
            error(429, "You exceeded your current quota. Please retry in 2h1m3.5s."),
            1,
            "wait 7264 s",
        ),
        (error(403, None), 1, "status 403. Check that HARNESS_API_KEY holds a key that may use m"),
        (error(402, "Pay"), 1, "quota .* is spent"),
        (error(429, "Later", {"Retry-After": "86400"}), 1, "asks to wait 86400 s"),
        (error(400, "Odd"), 1, "Example '6': .* status 400: Odd"),
        (error(404, "No such model"), 1, "No such model. Check the model's name"),
        (error(400, "The maximum context length is 8"), 1, "model.context=N"),
        ((200, b"<html>Welcome</html>"), 1, "does not answer in JSON"),
        (error(500, "Oops"), 12, "keeps failing, last with status 500: Oops"),
        ((200, {"choices": [{}]}), 12, "neither a message nor a text"),
    ],
)
def test_a_failed_request_is_never_scored_and_the_others_are_kept(toys, answer, tries, expected):
    with scripted(lambda asked: answer if asked.prompt == "tür6" else shouting(asked)) as server:
        with pytest.raises(UserError, match=expected):
            harness.run("shout", server.model)
        assert harness.list("runs") == []
        server.script = shouting
        assert harness.run("shout", server.model).metrics["accuracy"].value == 1
    times = Counter(asked.prompt for asked in server.asked)
    assert times.pop("tür6") == tries + 1
    assert set(times.values()) == {1}


@pytest.mark.parametrize("answer", [error(429, "Slow down"), api.TRICKLE])
def test_a_request_has_a_deadline(toys, answer):
    with scripted(lambda _: answer) as server, pytest.raises(UserError, match="keeps failing"):
        harness.run("shout", server.model, settings={"model.deadline": 0.3})


def test_a_refused_connection_is_one_line():
    line = refusal(*SAMPLE, f"api:m@{closed_port()}/v1")
    assert "Cannot connect to http://127.0.0.1:" in line
    assert "Start the server" in line


@pytest.mark.parametrize(
    "answer",
    [
        error(400, "The response was filtered.", code="content_filter"),
        error(400, "Invalid prompt.", code="invalid_prompt"),
        error(400, "Content Exists Risk"),
        error(403, 'm requires moderation. Your input was flagged for "harassment".'),
        (400, [{"error": {"message": "Blocked: PROHIBITED_CONTENT"}}]),
        (200, {"error": {"code": "content_filter"}}),
        (200, {"promptFeedback": {"blockReason": "OTHER"}}),
        (200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}),
        (200, {"choices": [{"message": {"content": "TÜR6"}, "finish_reason": "content_filter"}]}),
        (200, {"choices": [{"message": {"content": None, "refusal": "Nein."}}]}),
        (200, {"choices": [{"message": {"content": [{"type": "refusal", "refusal": "Nein."}]}}]}),
    ],
)
def test_a_filter_gives_a_reply_without_an_answer(answer):
    reply, asked = api.ask(lambda _: answer, harness.Generate("tür6", stop=("\n",)))
    assert (reply.raw, reply.events, reply.cut_off, len(asked)) == ("", ["filtered"], False, 1)


@pytest.mark.parametrize(
    "answer", [error(429, "Wait", {"Retry-After": "0.2"}), gemini_quota("Minute", "0.2s")]
)
def test_a_pause_that_the_server_asks_for_holds_all_requests(toys, answer):
    times = []

    def script(asked):
        times.append(time.monotonic())
        return answer if len(times) == 1 else shouting(asked)

    with scripted(script) as server:
        harness.run("shout", server.model, limit=1)
    assert times[1] - times[0] >= 0.2


def test_retry_after_can_be_a_date():
    response = httpx2.Response(
        429, headers={"Retry-After": formatdate(time.time() + 600, usegmt=True)}
    )
    assert 500 < errors._retry_after(response, "") <= 600


def test_the_users_rate_limit_is_kept(toys):
    with scripted() as server:
        started = time.monotonic()
        harness.run("shout", server.model, limit=5, settings={"model.requests_per_minute": 600})
        assert time.monotonic() - started >= 0.4


def test_as_many_requests_run_at_once_as_were_asked_for():
    together, running, most = threading.Barrier(3, timeout=60), set(), []

    def script(asked):
        running.add(asked.prompt)
        together.wait()
        most.append(len(running))
        together.wait()
        running.remove(asked.prompt)
        return shouting(asked)

    with (
        scripted(script) as server,
        closing(harness.open_backend(server.model, {"model.concurrency": 3})) as backend,
    ):
        list(backend.generate([harness.Generate(str(number)) for number in range(9)]))
    assert max(most) == 3
