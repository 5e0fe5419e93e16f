import json
from dataclasses import replace
from pathlib import Path

import pytest

import harness
from harness import Generate
from support.api import ask, completion, error, scripted

CHOICES = ("gut", "Kündigung")
REQUEST = Generate("Urteil?", max_tokens=4, stop=("\n",), choices=CHOICES)
RAMBLING = "Das kommt darauf an."


def wrapped(asked):
    """The last choice in the JSON that was asked for, or None."""
    if not (form := asked.body.get("response_format")):
        return None
    [(field, one_of)] = form["json_schema"]["schema"]["properties"].items()
    return json.dumps({field: one_of["enum"][-1]}, indent=2)


def honouring(asked):
    return completion(asked, wrapped(asked) or RAMBLING)


def texts(script, **options):
    *replies, asked = ask(script, *[REQUEST] * 5, **options)
    return {reply.text for reply in replies}, asked


def test_a_schema_holds_the_first_request_and_the_reply_is_the_bare_choice():
    found, asked = texts(honouring)
    assert (found, len(asked)) == ({"Kündigung"}, 5 + 1)
    assert asked[0].body["max_tokens"] >= len(wrapped(asked[0]))
    assert "stop" not in asked[-1].body


def test_vllm_gets_the_choices_themselves():
    def vllm(asked):
        return completion(asked, asked.body.get("structured_outputs", {"choice": "?"})["choice"][0])

    found, asked = texts(vllm, listing={"owned_by": "vllm"})
    assert (found, asked[0].body["guided_choice"]) == ({"gut"}, list(CHOICES))


@pytest.mark.parametrize(
    ("answer", "strays"),
    [(None, 0), (error(400, "Unknown field"), 1), (error(422, ""), 1), (error(500, "Oops"), 3)],
)
def test_a_server_that_ignores_or_refuses_the_schema_answers_freely(answer, strays):
    found, asked = texts(lambda a: (wrapped(a) and answer) or completion(a, RAMBLING))
    assert (found, len(asked)) == ({RAMBLING}, 5 + strays)


def test_a_model_that_reasons_under_the_schema_keeps_it():
    found, asked = texts(lambda a: completion(a, wrapped(a) or RAMBLING, reasoning="hm"))
    assert (found, len(asked)) == ({"Kündigung"}, 5)


@pytest.mark.parametrize(
    "held",
    [honouring, lambda asked: completion(asked, "", reasoning_content=wrapped(asked))],
)
def test_a_schema_that_keeps_a_model_from_reasoning_is_dropped(held):
    found, asked = texts(lambda a: held(a) if wrapped(a) else completion(a, "<think>hm</think>gut"))
    assert (found, sum(bool(wrapped(each)) for each in asked)) == ({"gut"}, 1)


@pytest.mark.parametrize(
    ("written", "expected"), [('{ "answer":\n\n "gut" \t', "gut"), ("{ \t \t", RAMBLING)]
)
def test_json_that_runs_out_in_white_space(written, expected):
    reply, _ = ask(
        lambda a: completion(a, written, "length") if wrapped(a) else completion(a, RAMBLING),
        REQUEST,
    )
    assert (reply.text, reply.cut_off) == (expected, False)


@pytest.mark.parametrize("sign", [{"refusal": "Nein."}, {"finish": "content_filter"}])
def test_a_filtered_reply_is_no_label(sign):
    def script(asked):
        return (
            completion(asked, wrapped(asked), **sign) if "!" in asked.prompt else honouring(asked)
        )

    filtered, other, _ = ask(script, replace(REQUEST, prompt="!"), REQUEST)
    assert (filtered.raw, filtered.events, other.text) == ("", ["filtered"], "Kündigung")


def test_the_users_own_format_stands():
    _, [asked] = ask(lambda a: completion(a, "x"), REQUEST, body={"grammar": "root ::= [x]"})
    assert "response_format" not in asked.body


def test_a_task_gets_its_labels_and_counts_a_filtered_row():
    Path("t.csv").write_text("text,label\nSchluss,k\nEnde,k\nGewalt,k\nSchön,g\n")
    labels = 'labels = { g = "gut", k = "Kündigung" }'
    Path("t.toml").write_text(f'data = "t.csv"\nprompt = "{{text}}"\ntarget = "label"\n{labels}')
    blocked = error(400, "Blocked", code="content_filter")
    with scripted(lambda a: blocked if "Gewalt" in a.prompt else honouring(a)) as server:
        run = harness.run("t.toml", server.model)
    assert [result.output for result in harness.show(run)] == ["k", "k", "", "k"]
    assert (run.counts["filtered"], run.counts.get("unparsed", 0)) == (1, 0)
