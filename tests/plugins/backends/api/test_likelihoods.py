"""Against a server that echoes prompts as vLLM does, with a tiny model behind it."""

import math
import re
from dataclasses import replace

import pytest
import torch

import harness
from harness import LogProbability, UserError
from support import tiny
from support.api import completion, error, scripted
from support.backends import likelihoods, open_hf

REQUESTS = [
    LogProbability("Antwort: ", continuation="Ja"),
    LogProbability("Où est 🙂", continuation=" l'élève"),
    LogProbability("", continuation="Über die Bahn", running_text=True),
    LogProbability("Die Bahn", continuation=" sagt nichts", running_text=True),
]


def echoing(folder):
    model, words = tiny.load(folder)

    def script(asked):
        if not asked.body.get("echo"):
            return 200, {"choices": [{"text": "x"}]}
        ids = words.encode(asked.prompt)
        with torch.no_grad():
            rows = model(torch.tensor([ids])).logits[0].log_softmax(-1)
        ids.append(int(rows[-1].argmax()))
        logprobs = {
            "tokens": [words.decode([id]) for id in ids],
            "token_logprobs": [
                None,
                *(float(row[id]) for row, id in zip(rows, ids[1:], strict=True)),
            ],
            "top_logprobs": [None, *({"best": float(row.max())} for row in rows)],
        }
        choice = {"text": asked.prompt + logprobs["tokens"][-1], "logprobs": logprobs}
        return 200, {"choices": [choice], "usage": {"prompt_tokens": len(ids) - 1}}

    return script


def test_echoed_log_probabilities_are_the_models(tmp_path):
    folder = tiny.save(tmp_path / "model")
    with scripted(echoing(folder)) as server:
        harness.check_backend(server.model)
        backend = harness.open_backend(server.model)
        assert backend.has_likelihoods()
        found = likelihoods(backend, REQUESTS)
    assert found == pytest.approx(likelihoods(open_hf(folder), REQUESTS), abs=1e-4)


def test_a_text_needs_a_start_token(tmp_path):
    folder = tiny.save(tmp_path / "model", words=tiny.tokenizer("$A"))
    running = REQUESTS[2:]
    with scripted(echoing(folder)) as server:
        with pytest.raises(UserError, match=r"model\.start_token"):
            likelihoods(harness.open_backend(server.model), running)
        backend = harness.open_backend(server.model, {"model.start_token": "<s>"})
        found = likelihoods(backend, running)
    assert found == pytest.approx(likelihoods(open_hf(folder), running), abs=1e-4)


ONLY_THE_NEW_TOKEN = {"text": "x", "logprobs": {"tokens": ["x"], "token_logprobs": [-1.0]}}


@pytest.mark.parametrize(
    "script",
    [
        lambda asked: completion(asked, asked.prompt),
        lambda _: (200, {"choices": [ONLY_THE_NEW_TOKEN], "usage": {"prompt_tokens": 1}}),
        lambda a: error(400, "Unsupported") if "echo" in a.body else completion(a, "x"),
        lambda a: completion(a, "x") if "chat" in a.path else error(404, "Not found"),
    ],
)
def test_perplexity_is_refused_where_the_server_does_not_echo(script):
    with scripted(script) as server:
        assert not harness.open_backend(server.model).has_likelihoods()
        with pytest.raises(UserError, match="cannot give the log-probabilities of a text"):
            harness.run("perplexity", server.model, split="sample")


def test_a_passing_error_is_not_remembered_as_a_lack_of_likelihoods(tmp_path):
    with scripted(lambda _: error(404, "The model does not exist")) as server:
        with pytest.raises(UserError, match="does not exist"):
            harness.open_backend(server.model).has_likelihoods()
        server.script = echoing(tiny.save(tmp_path / "model"))
        assert harness.open_backend(server.model).has_likelihoods()


def test_a_server_that_fails_only_on_echo_has_no_likelihoods():
    with scripted(
        lambda a: error(500, "No echo") if "echo" in a.body else completion(a, "x")
    ) as server:
        assert not harness.open_backend(server.model).has_likelihoods()


def test_a_whole_answer_is_scored_with_any_of_its_endings():
    def script(asked):
        tokens = re.findall(r" ?\w+|\W", asked.prompt)
        others = {"\n\n": math.log(0.2), "</s>": math.log(0.3), " mit": math.log(0.4)}
        logprobs = {
            "tokens": tokens,
            "token_logprobs": [math.log(0.1)] * len(tokens),
            "top_logprobs": [others] * len(tokens),
        }
        choice = {"text": asked.prompt, "logprobs": logprobs}
        return 200, {"choices": [choice], "usage": {"prompt_tokens": len(tokens)}}

    start = LogProbability("Antwort:", continuation=" wahr")
    with scripted(script) as server:
        backend = harness.open_backend(server.model)
        found = likelihoods(backend, [start, replace(start, whole_answer=True)])
    assert found == pytest.approx([math.log(0.1), math.log(0.1 * (0.1 + 0.2 + 0.3))])
    assert backend.uses_chat(start) is False


def test_a_filtered_text_has_no_likelihood_and_says_why():
    with scripted(lambda _: error(400, "Blocked", code="content_filter")) as server:
        [replies] = harness.open_backend(server.model).log_probabilities(REQUESTS[:1])
    assert [(r.log_probability, r.events) for r in replies.values()] == [(None, ["filtered"])]
