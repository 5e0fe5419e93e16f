"""Each server here honours the limit on tokens and the stop strings, with a word as a token."""

import re
from dataclasses import replace

import pytest

import harness
from harness import Generate
from support.api import ask, completion, error, scripted, shouting

QUESTION = Generate("Welche Stadt?", max_tokens=8, stop=("\n",))
THOUGHT = "Erst Bonn?\nNein, " + "hm " * 50


def writing(text):
    def script(asked):
        words = re.findall(r"\s*\S+", text)
        kept = "".join(words[: asked.body.get("max_tokens")])
        stopped = re.split("|".join(map(re.escape, asked.body.get("stop", ["\0"]))), kept)[0]
        return completion(asked, stopped, "stop" if stopped != kept or kept == text else "length")

    return script


def apart(shape, needs=50):
    """`shape(answer)` gives the message and the usage."""

    def script(asked):
        is_done = asked.body.get("max_tokens", needs) >= needs
        message, usage = shape("Köln" if is_done else "")
        choice = {"message": message, "finish_reason": "stop" if is_done else "length"}
        return 200, {"choices": [choice], "usage": usage}

    return script


def in_a_field(answer):
    return {"content": answer, "reasoning_content": THOUGHT}, {}


def in_parts(thought):
    return lambda answer: ({"content": [thought, {"type": "text", "text": answer}]}, {})


def in_usage(**usage):
    return lambda answer: ({"content": answer or "Kö"}, usage)


@pytest.mark.parametrize(
    "script",
    [
        writing(f"<think>{THOUGHT}</think>nein</think>Köln"),
        writing(f"[THINK]{THOUGHT}[/THINK]Köln"),
        writing(f"<|channel>thought\n{THOUGHT}<channel|>Köln"),
        writing(
            f"<|channel|>analysis<|message|>{THOUGHT}<|end|>"
            "<|start|>assistant<|channel|>final<|message|>Köln"
        ),
        pytest.param(writing(f"{THOUGHT}</think>\n\nKöln"), id="opened by the template"),
        pytest.param(writing("Bonn?\n</think>\nKöln"), id="opened by the template, and short"),
        apart(in_a_field),
        apart(lambda answer: ({"content": answer or None, "reasoning": THOUGHT}, {})),
        apart(in_parts({"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}]})),
        apart(in_parts({"type": "reasoning", "text": THOUGHT})),
        apart(in_usage(completion_tokens_details={"reasoning_tokens": 7})),
        apart(in_usage(prompt_tokens=3, completion_tokens=1, total_tokens=11)),
        pytest.param(apart(lambda answer: ({"content": answer}, {})), id="not shown at all"),
    ],
)
def test_the_answer_alone_is_scored_and_the_reasoning_has_room(script):
    *replies, asked = ask(script, QUESTION, QUESTION, QUESTION)
    assert [(reply.text, reply.cut_off) for reply in replies] == [("Köln", False)] * 3
    assert len(asked) <= 3 + 2


@pytest.mark.parametrize(
    "script",
    [
        apart(in_a_field, needs=9000),
        lambda a: writing("hm " * (9000 if "Stadt" in a.prompt else 9) + "</think>Köln")(a),
    ],
)
def test_the_budget_grows_to_fit_long_reasoning_and_stays(script):
    first, second, asked = ask(script, QUESTION, QUESTION)
    assert (first.text, second.text) == ("Köln", "Köln")
    assert [each.body["max_tokens"] - 8 for each in asked[-4:]] == [2048, 8192, 32768, 32768]


@pytest.mark.parametrize(("options", "limit"), [({}, 32768), ({"reasoning_tokens": 100}, 100)])
def test_reasoning_that_never_ends_is_cut_off_at_the_limit(options, limit):
    reply, asked = ask(apart(in_a_field, needs=10**6), QUESTION, **options)
    assert (reply.text, reply.cut_off, asked[-1].body["max_tokens"]) == ("", True, 8 + limit)


def test_unmarked_reasoning_that_is_cut_off_is_not_scored():
    def script(asked):
        return writing("hm\n" * (500 if "Stadt" in asked.prompt else 9) + "</think>5")(asked)

    reply, _ = ask(script, QUESTION, reasoning_tokens=100)
    assert (reply.text, reply.cut_off) == ("", True)


def test_a_server_with_a_lower_limit_than_the_budget_keeps_its_own():
    def script(asked):
        if asked.body.get("max_tokens", 0) > 4096:
            return error(400, "This model's maximum context length is 4096 tokens.")
        return apart(in_a_field, needs=3000)(asked)

    assert ask(script, QUESTION)[0].text == "Köln"


def test_a_model_that_does_not_reason_keeps_its_budget_and_gets_its_stops():
    request = replace(QUESTION, stop=(";",))
    *replies, asked = ask(writing("Wort " * 20 + "Ende"), request, request, request)
    assert {(len(reply.text.split()), reply.cut_off) for reply in replies} == {(8, True)}
    assert (len(asked), asked[-1].body["stop"]) == (3 + 1, [";"])


@pytest.mark.parametrize("chat", [True, False])
def test_a_line_break_before_the_answer_does_not_end_it(chat):
    def script(asked):
        return writing("Köln" if "Welche" in asked.prompt else "\nGent\nund so")(asked)

    other = replace(QUESTION, prompt="Wo?")
    *replies, asked = ask(script, QUESTION, other, other, chat=chat)
    assert ([reply.text for reply in replies], len(asked)) == (["Köln", "Gent", "Gent"], 4)


def test_a_verbatim_request_ends_at_its_first_stop():
    reply, asked = ask(writing("\nGent"), replace(QUESTION, verbatim=True))
    assert (reply.text, len(asked)) == ("", 1)


def test_a_400_for_the_output_limit_stops_neither_a_probe_nor_a_request():
    def script(asked):
        if "chat" not in asked.path:
            return error(404, "Not found")
        if asked.body["max_tokens"] < 100:
            return error(400, "Could not finish: max_tokens or model output limit was reached.")
        return shouting(asked)

    with scripted(script) as server:
        assert not harness.open_backend(server.model).has_likelihoods()
    long = replace(QUESTION, prompt="wort " * 1100)
    assert ask(script, long)[0].text == long.prompt.upper().strip()
