import pytest

import harness
from harness import Exchange, Generate
from support import REPOSITORY, gguf_files, refusal, tiny
from support.api import llama_server
from support.backends import replies
from support.servers import closed_port

pytestmark = pytest.mark.slow

KEY = "only-for-this-test"
CUES = ["run", "--task", "germeval_cues", "--split", "sample", "--model"]


@pytest.fixture
def no_certificates():
    """Keep them here, since the reference model comes from the hub."""


@pytest.fixture(scope="module")
def url(smollm2_gguf):
    with llama_server(smollm2_gguf, "--api-key", KEY, "-c", "1024", "-np", "2") as url:
        yield url


@pytest.fixture
def model(url, monkeypatch):
    monkeypatch.setenv("HARNESS_API_KEY", KEY)
    return f"api:smollm2@{url}"


def test_it_conforms(model):
    harness.check_backend(model)


@pytest.mark.parametrize("chat", [True, False])
def test_it_writes_what_transformers_does(model, chat):
    shots = (Exchange("Capital of Italy?", "Rome"), Exchange("Capital of Spain?", "Madrid"))
    request = Generate("Capital of France?", shots, max_tokens=8, stop=("\n",))
    [served] = replies(harness.open_backend(model, {"model.chat": chat}), [request])
    [local] = replies(harness.open_backend("smollm2-135m", {"model.chat": chat}), [request])
    assert (served.text, served.prompt_tokens) == (local.raw.strip(), local.prompt_tokens)


def test_classification_falls_back_and_says_so(model):
    run = harness.run(str(REPOSITORY / "docs/examples/bewertungen.toml"), model, limit=2)
    assert run.counts["label_from_generated_text"] == 2
    assert run.prompt_tokens > run.reply_tokens > 0


def test_what_it_cannot_do_is_one_line(model):
    perplexity = ["run", "--task", "perplexity", "--split", "sample", "--limit", "1", "--model"]
    assert "cannot give the log-probabilities" in refusal(*perplexity, model, "--set", "window=64")
    assert "does not accept the key" in refusal(*CUES, model, HARNESS_API_KEY="another-key")
    with pytest.raises(harness.UserError, match=r"exceeds the available context.*model\.context"):
        replies(harness.open_backend(model), [Generate("Wort " * 2000)])


def test_another_model_at_the_same_address_gets_no_old_reply(toys, tmp_path):
    address = closed_port()
    settings = {"model.chat": False, "model.body": {"max_tokens": 4, "grammar": "root ::= [a-z]+"}}
    model, ids = f"api:model.gguf@{address}/v1", []
    for seed, context in [(0, "256"), (1, "256"), (None, "512")]:
        if seed is not None:
            gguf_files.convert(tiny.save(tmp_path / "model", seed=seed), "model.gguf")
        with llama_server("model.gguf", "-c", context, address=address):
            ids.append(harness.run("shout", model, limit=1, settings=settings).id)
    assert harness.show(ids[0])[0].output != harness.show(ids[1])[0].output
    assert ids[1] == ids[2] == harness.run("shout", model, limit=1, settings=settings).id


@pytest.mark.parametrize("template", [None, tiny.CHAT])
def test_a_base_model_gets_plain_text_and_either_kind_is_held_to_its_choices(tmp_path, template):
    words = tiny.tokenizer(chat=template)
    gguf_files.convert(tiny.save(tmp_path / "model", words=words), "model.gguf")
    choices = ('sagt "ja"\\', "Kündigung", "不好")
    requests = [Generate(f"Frage {n}:", max_tokens=2, choices=choices[n:]) for n in range(3)]
    with llama_server("model.gguf", "-c", "256") as url:
        # The server fails on the bytes that a random model writes when it is free.
        backend = harness.open_backend(f"api:m@{url}", {"model.body.logit_bias": [["x", 99]]})
        assert backend.uses_chat(requests[0]) is bool(template)
        for request, reply in zip(requests, replies(backend, requests), strict=True):
            assert (reply.text in request.choices, reply.cut_off) == (True, False)
        assert harness.open_backend(f"api:m@{url}", {"model.chat": True}).uses_chat(requests[0])
