from pathlib import Path

import pytest

import harness
from harness import UserError
from harness_plugins.backends.api.endpoint import find_endpoint
from support import refusal
from support.api import ask, completion, scripted, shouting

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
        (f"m@http://localhost/sk-{'a1' * 12}/v1", None, "nor a key"),
        (f"m@http://me:1/{KEY}@localhost/v1", None, "cannot have a password"),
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
        assert "Not with Bearer [key]." in refusal(*SAMPLE, server.model)
    assert not [f for f in Path().rglob("*") if f.is_file() and KEY.encode() in f.read_bytes()]


@pytest.mark.parametrize(
    "settings",
    [
        {"model.body.api_key": KEY},
        {"model.body.extra_headers.X-API-Key": KEY},
        {"model.body.extra": f'{{"providers": [{{"azureToken": "{KEY}"}}]}}'},
        {"model.body": {"headers": {"Authorization": KEY}}},
        {"model.body.callback": f"https://me:{KEY}@localhost"},
    ],
)
def test_a_secret_in_the_body_is_refused_and_not_repeated(toys, settings):
    with scripted() as server, pytest.raises(UserError, match="seems to hold a key") as raised:
        harness.run("shout", server.model, settings=settings)
    assert (KEY in str(raised.value), server.asked, harness.list("runs")) == (False, [], [])


def test_what_only_sounds_like_a_secret_is_sent():
    body = {
        "max_tokens": 9,
        "prompt_cache_key": "a",
        "chat_template_kwargs": {"eos_token": "</s>"},
        "json_schema": {"properties": {"password": {"type": "string"}}},
    }
    _, [asked] = ask(shouting, harness.Generate("?"), body=body)
    assert body.items() <= asked.body.items()


@pytest.mark.parametrize(
    "entry",
    [
        f'source = "api:m@http://me:{KEY}@localhost:1/v1"',
        f'source = "api:m@me:{KEY}@localhost:1/v1"',
        f'source = "api:m@http://localhost:1/v1?k={KEY}"',
        f'source = "api:m@http://localhost:1/v1"\noptions.body.extra.password = "{KEY}"',
        f'source = "api:m@http://localhost:1/v1"\noptions.key_variable = "{KEY}"',
    ],
)
def test_a_secret_in_models_toml_is_not_printed(toys, entry):
    Path("models.toml").write_text(f"[mine]\n{entry}")
    listed = str(harness.list("models"))
    assert "localhost:1/v1" in listed
    with pytest.raises(UserError) as raised:
        harness.run("shout", "mine")
    assert KEY not in listed + str(raised.value)


@pytest.mark.parametrize(
    "lines",
    [
        f'models = "api:m@http://me:{KEY}@localhost:1/v1"',
        f'models = "api:m@http://localhost:1/v1"\nsweep.model.body.api_key = ["{KEY}", "b"]',
    ],
)
def test_a_study_refuses_a_secret_before_it_prints_its_plan(toys, lines):
    Path("s.toml").write_text(f'tasks = "shout"\n{lines}')
    with pytest.raises(UserError, match="password") as raised:
        harness.plan_study("s.toml")
    assert KEY not in str(raised.value)
