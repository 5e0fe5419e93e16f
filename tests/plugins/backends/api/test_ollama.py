"""Against a script that answers as Ollama 0.24 was seen to."""

import pytest

import harness
from harness import Generate
from support.api import ask, completion, error, scripted

OLLAMA = {"listing": {"owned_by": "library"}, "pages": {"/api/version": {"version": "0.24.0"}}}
PLAIN = Generate("Es war", max_tokens=5, stop=("\n",), verbatim=True)


def ollama(template="<user>{{ .Prompt }}", built_in=False):
    def script(asked):
        if asked.path == "/api/show":
            return 200, {"template": template}
        if asked.path == "/api/generate":
            tokens = 9 if built_in and not asked.body["raw"] else 2
            return 200, {
                "response": " einmal",
                "done_reason": "length",
                "prompt_eval_count": tokens,
            }
        status, content = completion(asked, "Hallo!")
        return status, content | {"system_fingerprint": "fp_ollama"}

    return script


def test_plain_text_goes_past_the_template():
    reply, asked = ask(ollama(), PLAIN, **OLLAMA, body={"seed": 1})
    assert (reply.raw, reply.cut_off, reply.events) == (" einmal", True, [])
    options = {"num_predict": 5, "temperature": 0, "stop": ["\n"], "seed": 1}
    native = {"model": "m", "prompt": "Es war", "options": options, "raw": True, "stream": False}
    assert asked[-1].body == native


@pytest.mark.parametrize("shown", [OLLAMA, {}])
def test_behind_a_gateway_it_is_counted(shown):
    reply, _ = ask(lambda a: ollama()(a) if "v1" in a.path else error(404, "No"), PLAIN, **shown)
    assert (reply.raw, reply.events) == ("Hallo!", ["sent_as_chat"])


@pytest.mark.parametrize(
    ("script", "chat"),
    [(ollama(), True), (ollama("{{ .Prompt }}"), False), (ollama("{{ .Prompt }}", True), True)],
)
def test_a_model_without_a_template_is_prompted_as_plain_text(script, chat):
    with scripted(script, **OLLAMA) as server:
        assert harness.open_backend(server.model).uses_chat(Generate("?")) is chat
