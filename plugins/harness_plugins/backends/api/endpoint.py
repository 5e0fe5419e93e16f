"""Where requests go, and the one key that may go there."""

import os
import re
from dataclasses import dataclass, field

import httpx2

from harness import UserError
from harness.util import redacted

OPENAI = "https://api.openai.com/v1"
OPENAI_KEY = "OPENAI_API_KEY"
OTHER_KEY = "HARNESS_API_KEY"
# A shorter key is a placeholder such as "x", and hiding it would mangle the replies.
SHORTEST_SECRET = 8

_host_of_key: dict[str, str] = {}


@dataclass(frozen=True)
class Endpoint:
    """A model's name and base URL, with the key and the variable that it came from."""

    model: str
    url: str
    key_variable: str
    key: str = field(repr=False)

    @property
    def host(self) -> str:
        return httpx2.URL(self.url).host

    @property
    def is_openai(self) -> bool:
        return _is_openai(self.url)

    def without_key(self, text: str) -> str:
        return text.replace(self.key, "[key]") if len(self.key) >= SHORTEST_SECRET else text


def find_endpoint(target: str, key_variable: str | None) -> Endpoint:
    """Parse `MODEL@BASE_URL` and read its key. A key is never sent to two hosts."""
    model, url = model_and_url(target)
    variable = key_variable or (OPENAI_KEY if _is_openai(url) else OTHER_KEY)
    # No message repeats `key_variable`, since a key may have been given in its place.
    if key_variable and key_variable not in os.environ:
        raise UserError("model.key_variable must be the name of a variable that is set.")
    if variable.upper() == OPENAI_KEY and not _is_openai(url):
        raise UserError(f"{OPENAI_KEY} goes only to {OPENAI}. Put this key in {OTHER_KEY}.")
    key, host = os.environ.get(variable, "").strip(), httpx2.URL(url).host
    if not re.fullmatch(r"[!-~]*", key):
        raise UserError(f"{variable} holds spaces or other characters that no key has.")
    if key and _host_of_key.setdefault(key, host) != host:
        raise UserError(
            f"The key in {variable} would go to both {_host_of_key[key]} and {host}. "
            "Give each model its own key_variable in models.toml, or run them one at a time."
        )
    return Endpoint(model, url, variable, key)


def model_and_url(target: str) -> tuple[str, str]:
    """Split `MODEL@BASE_URL`. No error repeats the target, which may hold a password."""
    # A model's name can have an @ of its own.
    parts = re.fullmatch(r"(.+?)@(https?://.*)", target, re.IGNORECASE)
    if not parts and not re.search("@|://", target):
        return target, OPENAI
    try:
        url = httpx2.URL(parts[2].strip() if parts else "")
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if not parts or not url.host or (url.port or 0) > 65535:
        raise UserError("Write api:MODEL@BASE_URL, as in api:my-model@http://localhost:8080/v1.")
    if url.userinfo or url.query or url.fragment or redacted(parts[2]) != parts[2]:
        raise UserError(
            "The model's address is stored with the run, so it cannot have a password or a query, "
            f"nor a key. Put the key in {OTHER_KEY}."
        )
    return parts[1], re.sub(r"(/chat)?(/completions)?/*$", "", str(url), count=1)


def _is_openai(url: str) -> bool:
    return bool(re.match(r"https://api\.openai\.com(:443)?(/|$)", url))
