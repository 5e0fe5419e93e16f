"""Which program serves a model, and what it tells about the model's chat template."""

import re
from contextlib import suppress
from typing import Literal

from pydantic import BaseModel

from harness import UserError
from harness.util import Json
from harness_plugins.backends.api import ollama
from harness_plugins.backends.api.client import Client

# How the template begins that llama-server puts in where a file has none, less its white space.
CHATML_FALLBACK = "{%-formessageinmessages-%}{{-'<|im_start|>'+message.role+''+message.content+"
END_OF_CHATML_TURN = "<|im_end|>"
OLLAMA_FALLBACK = "{{ .Prompt }}"
MENTIONS_REASONING = re.compile("think|thought|reason|channel", re.IGNORECASE)


class Software(BaseModel, frozen=True):
    name: Literal["llama.cpp", "vllm", "ollama", "openai"] | None = None
    is_base: bool = False
    """The model has no chat template of its own."""
    may_open_reasoning: bool = True
    """The chat template may end in the mark that starts reasoning, which the reply then lacks."""


OPENAI = Software(name="openai", may_open_reasoning=False)


def llama_server(props: dict[str, Json]) -> Software:
    """Describe a llama-server from its page `/props`."""
    if not isinstance(template := props.get("chat_template"), str):
        return Software(name="llama.cpp")
    has_none = not template or "".join(template.split()).startswith(CHATML_FALLBACK)
    return Software(
        name="llama.cpp",
        # Older chat models lack a template, and show by their last token that ChatML is right.
        is_base=has_none and props.get("eos_token") != END_OF_CHATML_TURN,
        may_open_reasoning=bool(MENTIONS_REASONING.search(template)),
    )


async def other_server(client: Client, models: Json) -> Software:
    """Recognise vLLM or Ollama by `models`, the list that its page `/models` gave."""
    match models:
        case [{"owned_by": "vllm"}, *_]:
            return Software(name="vllm")
        # Ollama's names end in a tag, and the owner is its library or one of its users.
        case [{"id": str(name)} as first, *_] if ":" in name or first.get("owned_by") == "library":
            if "version" in await client.get_info("../api/version"):
                return Software(name="ollama", is_base=await _is_base_in_ollama(client))
    return Software()


async def _is_base_in_ollama(client: Client) -> bool:
    """Whether the model has no chat template.

    Ollama also shows its fallback for a built-in template, so a prompt's tokens are counted with
    and without the template.
    """
    body: dict[str, Json] = {"model": client.endpoint.model}
    with suppress(UserError):
        if (await client.get_info("../api/show", body)).get("template") == OLLAMA_FALLBACK:
            body |= {"prompt": "1", "max_tokens": 1}
            plain, chat = [
                await client.ask(ollama.PATH, ollama.native(body, raw=raw), ollama.read)
                for raw in (True, False)
            ]
            return 0 < plain.prompt_tokens == chat.prompt_tokens
    return False
