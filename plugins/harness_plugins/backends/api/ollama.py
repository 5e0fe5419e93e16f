"""Ollama's own protocol. Its `/v1/completions` applies the chat template, with no way round."""

from harness.util import Json
from harness_plugins.backends.api.completions import Completion

PATH = "../api/generate"
FINGERPRINT = "fp_ollama"
NOT_OPTIONS = ("model", "prompt", "format", "keep_alive")


def native(body: dict[str, Json], *, raw: bool = True) -> dict[str, Json]:
    """Convert a body for `/v1/completions` into one for `/api/generate`."""
    options = {
        "num_predict" if name == "max_tokens" else name: value
        for name, value in body.items()
        if name not in NOT_OPTIONS
    }
    kept = {name: body[name] for name in NOT_OPTIONS if name in body}
    return kept | {"options": options, "raw": raw, "stream": False}


def read(content: dict[str, Json]) -> Completion:
    """Convert a response of `/api/generate` into a completion."""
    choice = {"finish_reason": content.get("done_reason")}
    if "response" in content:
        choice["message"] = {"content": content["response"], "reasoning": content.get("thinking")}
    usage = {
        "prompt_tokens": content.get("prompt_eval_count"),
        "completion_tokens": content.get("eval_count"),
    }
    return Completion.read({"choices": [choice], "usage": usage})
