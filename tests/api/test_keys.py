from pathlib import Path

import pytest

import harness
from harness import UserError
from harness_plugins.api.endpoint import find_endpoint
from support import refusal
from support.api import completion, scripted

KEY = "sk-very-secret-0123"
ESCAPED = KEY.replace("-", r"\u002d")
SAMPLE = ["run", "--task", "germeval_cues", "--split", "sample", "--model"]


@pytest.mark.parametrize(
    ("target", "url", "key"),
    [
        ("gpt-4o", "https://api.openai.com/v1", "theirs"),
        ("gpt-4o@HTTPS://API.OpenAI.com:443/v1/", "https://api.openai.com:443/v1", "theirs"),
        ("m@http://api.openai.com/v1", "http://api.openai.com/v1", "other"),
        ("m@https://api.openai.com.test/v1", "https://api.openai.com.test/v1", "other"),
        ("@cf/m@2@http://localhost:1/v1/chat/completions", "http://localhost:1/v1", "other"),
    ],
)
def test_each_key_has_its_endpoint(monkeypatch, target, url, key):
    """Nothing is sent."""
    monkeypatch.setenv("OPENAI_API_KEY", "theirs")
    monkeypatch.setenv("HARNESS_API_KEY", " other\n")
    endpoint = find_endpoint(target, None)
    assert (endpoint.url, endpoint.key) == (url, key)


@pytest.mark.parametrize(
    ("target", "variable", "expected"),
    [
        (f"m@http://me:{KEY}@localhost/v1", None, "cannot have a password"),
        (f"m@http://localhost/v1?key={KEY}", None, "cannot have a password or a query"),
        ("m@localhost:8080", None, "Write api:MODEL@BASE_URL"),
        ("http://localhost:8080", None, "Write api:MODEL@BASE_URL"),
        ("m@http://localhost:port", None, "Write api:MODEL@BASE_URL"),
        ("m@http://localhost/v1", "OPENAI_API_KEY", "goes only to https://api.openai.com"),
        ("m@http://localhost/v1", KEY, "name of a variable that is set"),
        ("m@http://localhost/v1", "BROKEN", "characters that no key has"),
    ],
)
def test_a_mistake_is_named_without_the_key(monkeypatch, target, variable, expected):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("BROKEN", f"{KEY}\nü")
    with pytest.raises(UserError, match=expected) as raised:
        find_endpoint(target, variable)
    assert KEY not in str(raised.value)


def test_one_key_does_not_go_to_two_hosts(monkeypatch):
    monkeypatch.setenv("HARNESS_API_KEY", KEY)
    find_endpoint("a@http://localhost:1/v1", None)
    with pytest.raises(UserError, match="both localhost and 127"):
        find_endpoint("b@http://127.0.0.1:1/v1", None)


def test_openais_key_goes_to_no_other_server_and_a_redirect_is_not_followed(toys, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with scripted() as other, scripted(lambda _: (307, b"", {"Location": other.url})) as server:
        with pytest.raises(UserError, match=f"redirects to {other.url}"):
            harness.run("shout", server.model)
        assert ({asked.key for asked in server.asked}, other.asked) == ({None}, [])


def test_a_key_that_the_server_repeats_is_kept_nowhere(toys, monkeypatch):
    monkeypatch.setenv("HARNESS_API_KEY", KEY)
    with scripted(lambda asked: completion(asked, asked.key)) as server:
        run = harness.run("shout", server.model)
        assert {asked.key for asked in server.asked} == {f"Bearer {KEY}"}
        assert KEY not in repr([run, harness.show(run)])
        server.script = lambda _: (403, f'{{"error": "Not with Bearer {ESCAPED}"}}'.encode())
        assert refusal(*SAMPLE, server.model).endswith("Not with Bearer [key].")
    assert not [f for f in Path().rglob("*") if f.is_file() and KEY.encode() in f.read_bytes()]
