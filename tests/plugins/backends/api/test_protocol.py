"""Servers differ in what they take, and a 200 does not mean that they did it."""

import asyncio
from pathlib import Path

import pytest

import harness
from harness import Exchange, Generate, UserError
from support import api
from support.api import completion, error, scripted, shouting

FEW_SHOT = Generate("drei ", (Exchange("eins", "1"),), max_tokens=5, stop=tuple("abcde"))


def ask(script, request=FEW_SHOT, **options):
    return api.ask(script, request, **options)


def test_chat_and_plain_completion():
    *_, [first, chat] = api.ask(shouting, FEW_SHOT, FEW_SHOT, **{"body.seed": "1"})
    assert "stop" not in first.body  # The model might have been reasoning.
    turns = [("user", "eins"), ("assistant", "1"), ("user", "drei")]
    common = {"model": "m", "max_tokens": 5, "temperature": 0, "stop": list("abcd")}
    assert chat.path == "/v1/chat/completions"
    assert chat.body == common | {
        "seed": 1,
        "messages": [{"role": r, "content": c} for r, c in turns],
    }
    _, [plain] = ask(shouting, chat=False)
    assert (plain.path, plain.body) == ("/v1/completions", common | {"prompt": "eins 1\n\ndrei"})


def test_stops_are_applied_on_our_side_too():
    reply, _ = ask(lambda asked: completion(asked, "XYe Z", "length"))
    assert (reply.text, reply.cut_off) == ("XY", False)
    assert ask(lambda asked: completion(asked, "XY", "length"))[0].cut_off


def test_a_model_that_refuses_parameters_is_asked_without_them():
    def newer_model(asked):
        if "max_tokens" in asked.body:
            return error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")
        refused = [name for name in ("stop", "temperature") if name in asked.body]
        return error(400, f"Unsupported: '{refused[0]}'") if refused else shouting(asked)

    _, reply, asked = api.ask(newer_model, FEW_SHOT, FEW_SHOT)
    assert set(asked[-1].body) == {"model", "messages", "max_completion_tokens"}
    assert (reply.raw, reply.events) == ("DREI", ["sampled"])


def test_a_verbatim_prompt_is_a_plain_completion_where_there_are_any():
    request = Generate("drei ", verbatim=True)
    assert ask(shouting, request)[1][0].body["prompt"] == "drei "
    reply, _ = ask(lambda a: shouting(a) if "chat" in a.path else error(404, "No"), request)
    assert (reply.raw, reply.events) == ("DREI", ["sent_as_chat"])


@pytest.mark.parametrize("inline", [False, True])
def test_reasoning_gets_its_own_tokens_and_no_stop_strings(inline):
    def reasoner(asked):
        done = asked.body["max_tokens"] > 100 and "stop" not in asked.body
        finish = "stop" if done else "length"
        if inline:
            return completion(asked, "<think>abc</think> 3" if done else "<think>", finish)
        return completion(asked, "3" if done else None, finish, reasoning_content="abc")

    reply, asked = ask(reasoner)
    assert (reply.text, "abc" in reply.raw, len(asked), reply.reply_tokens) == ("3", True, 2, 4)


def test_null_content_is_an_empty_answer_and_a_cached_run_sends_nothing(toys):
    with scripted(lambda asked: completion(asked, None)) as server:
        run = harness.run("shout", server.model, limit=1)
        assert (run.counts["empty"], len(server.asked), server.looks) == (1, 1, 1)
        harness.run("shout", server.model, limit=1, settings={"model.concurrency": 2})
        assert (len(server.asked), server.looks) == (1, 1)
        harness.run("shout", server.model, limit=1, settings={"model.revision": "retrained"})
        assert len(server.asked) == 2


def test_replies_of_two_models_under_one_name_are_not_mixed(toys):
    with scripted() as server:
        harness.run("shout", server.model, limit=1)
        server.models = ["other"]
        with pytest.raises(UserError, match="runs another model"):
            harness.run("shout", server.model, limit=3)
        server.script = lambda asked: completion(asked, "?")
        assert harness.run("shout", server.model, limit=3).metrics["accuracy"].value == 0


@pytest.mark.parametrize(("words", "context"), [(600, 256), (1100, 2048)])
def test_a_prompt_that_the_server_cut_is_refused(words, context):
    """Two tokens to a word. The second cut leaves more tokens than the prompt has words."""

    def reading(most):
        return lambda asked: completion(asked, "x", prompt_tokens=min(2 * asked.words, most))

    long = Generate("Frage", (Exchange("Wort " * words, "1"),))
    assert ask(reading(10**6), long)[0].raw == "x"
    with pytest.raises(UserError, match=f"read only {context} tokens"):
        ask(reading(context), long)


def test_tasks_shorten_their_prompts_to_a_context_that_is_given():
    with scripted() as server:
        settings = {"model.context": 300}
        run = harness.run("germeval_cues", server.model, split="sample", settings=settings)
    assert run.counts["truncated"] > 0
    with pytest.raises(UserError, match=r"model\.context is 10"):
        ask(shouting, context=10)


def test_it_works_inside_a_notebooks_event_loop():
    async def cell():
        return ask(shouting)[0].raw

    assert asyncio.run(cell()) == "DREI"


def test_classification_reads_generated_text_where_there_are_no_likelihoods():
    Path("t.csv").write_text("text,label\nGut.,pos\n**schlecht**,neg\nmal so,pos\n")
    labels = 'labels = { pos = "gut", neg = "schlecht" }'
    Path("t.toml").write_text(f'data = "t.csv"\nprompt = "{{text}}"\ntarget = "label"\n{labels}')
    with scripted() as server:
        run = harness.run("t.toml", server.model)
        sent = len(server.asked)
        assert (harness.run("t.toml", server.model).id, len(server.asked)) == (run.id, sent)
    assert [result.output for result in harness.show(run)] == ["pos", "neg", ""]
    assert (run.counts["label_from_generated_text"], run.counts["unparsed"]) == (3, 1)


def test_a_refusal_that_only_names_a_chat_model_does_not_switch_to_chat():
    too_long = error(400, "The maximum context length of llama-2-7b-chat is 4096")
    with pytest.raises(UserError, match="maximum context length"):
        ask(lambda a: shouting(a) if "chat" in a.path else too_long, Generate("?", verbatim=True))


def test_reasoning_that_is_not_marked_can_be_given_its_tokens():
    _, [asked] = ask(shouting, reasoning_tokens=100)
    assert (asked.body["max_tokens"], "stop" in asked.body) == (105, False)


@pytest.mark.parametrize("damage", [b"", b"\xff", b'{"lo": 1}', b"[]"])
def test_a_damaged_note_on_a_server_is_asked_again(toys, damage):
    with scripted() as server:
        run = harness.run("shout", server.model, limit=1)
        [note] = Path("cache").glob("servers-*/*")
        note.write_bytes(damage)
        assert (harness.run("shout", server.model, limit=1).id, server.looks) == (run.id, 2)


@pytest.mark.parametrize("name", ["messages", "prompt", "model", "stream", "messages.0"])
def test_the_body_cannot_replace_what_is_asked(name):
    with pytest.raises(UserError, match=f"{name} cannot be set"):
        ask(shouting, **{f"body.{name}": "x"})
