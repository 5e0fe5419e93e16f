"""Telling what went wrong with a request, and whether another try can help."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx

from harness import Json, UserError
from harness_plugins.api.endpoint import Endpoint

SPENT = re.compile("insufficient_quota|billing_hard_limit|exceeded your current quota")
TOO_LONG = re.compile("context.(size|length|window)|too long|too many tokens", re.IGNORECASE)
NOT_IMPLEMENTED = 501


class TransientError(Exception):
    def __init__(self, cause: str, wait: float | None = None, *, is_limit: bool = False) -> None:
        super().__init__(cause)
        self.wait = wait
        self.is_limit = is_limit


class KeepsFailingError(UserError):
    pass


class RefusedError(UserError):
    """The server will not do this request, however often it is asked."""

    def __init__(self, message: str, status: int, said: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.said = said


def content_of(response: httpx.Response, endpoint: Endpoint) -> dict[str, Json]:
    text = response.text
    with suppress(ValueError):  # Undoes the escapes behind which a key could hide.
        text = json.dumps(json.loads(text), ensure_ascii=False)
    text = endpoint.without_key(text)
    if not response.is_success:
        raise _fault(response, text, endpoint)
    if text.lstrip()[:1] not in ("{", ""):
        raise RefusedError(f"{response.url} does not answer in JSON. Check the base URL.", 200)
    try:
        content: dict[str, Json] = json.loads(text)
    except ValueError:
        raise TransientError("a reply that breaks off") from None
    if content.get("error"):
        raise TransientError(f"an error: {_message(text)}")
    return content


def _fault(response: httpx.Response, text: str, endpoint: Endpoint) -> Exception:
    status, said = response.status_code, _message(text)
    if status == 402 or SPENT.search(text):
        return RefusedError(f"The quota at {endpoint.url} is spent.", status)
    if status in (408, 429) or (status >= 500 and status != NOT_IMPLEMENTED):
        cause = f"status {status}: {said}".removesuffix(": ")
        return TransientError(cause, _retry_after(response), is_limit=status == 429)
    if status == 401:
        # Not in the server's words, which can quote a part of the key.
        what = "does not accept the key in" if endpoint.key else "wants a key. Put it in"
        return RefusedError(f"{endpoint.url} {what} {endpoint.key_variable}.", status)
    if response.has_redirect_location:
        place = endpoint.without_key(response.headers["location"].partition("?")[0][:200])
        return RefusedError(
            f"{response.url} redirects to {place}. Give that address, if you trust it.", status
        )
    hint = ""
    if TOO_LONG.search(said):
        hint = " With --set model.context=N, tasks shorten their prompts."
    elif status == 404:
        hint = " Check the model's name and the base URL, which usually ends in /v1."
    message = f"{response.url} answers with status {status}: {said}".removesuffix(": ")
    return RefusedError(f"{message}.{hint}", status, said)


def _message(text: str) -> str:
    said: Json = text
    with suppress(ValueError):
        said = json.loads(text)
    for key in ("error", "message", "detail"):
        if isinstance(said, dict) and said.get(key):
            said = said[key]
    return " ".join(str(said).split())[:300].rstrip(".")


def _retry_after(response: httpx.Response) -> float | None:
    """It is a number of seconds, or a date."""
    value = response.headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    with suppress(ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
    return None
