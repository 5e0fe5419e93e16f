"""Classifying a failed request: whether to retry it, and what to tell the user."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx2

from harness import UserError
from harness.util import Json
from harness_plugins.backends.api.endpoint import Endpoint

# Gemini names a wait of seconds even where the day's quota is spent, or the model has none.
QUOTA_SPENT = re.compile(
    r'insufficient_quota|billing_hard_limit|"quotaId": "[^"]*PerDay|, limit: 0\b'
)
# From OpenAI this means no credit. From Gemini it comes with a wait, and means a rate limit.
OVER_QUOTA = "exceeded your current quota"
SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}
SPAN = r"(\d+(?:\.\d+)?) ?(ms|h|m|s)"
RETRY_IN = re.compile(rf'(?:[Rr]etry in |[Tt]ry again in |"retryDelay": ")((?:{SPAN})+)')
FILTERED = re.compile(
    "content.?(filter|policy|management policy)|ResponsibleAIPolicyViolation"  # Azure, LiteLLM
    "|invalid_prompt|violating our usage polic|(bio|cyber)_policy"  # OpenAI
    "|PROHIBITED_CONTENT|blocked (due to|by|for) (safety|guardrail)"  # Gemini
    "|input was flagged"  # OpenRouter
    "|Content Exists Risk"  # DeepSeek
    "|data_?inspection_?failed",  # Alibaba
    re.IGNORECASE,
)
TOO_LONG = re.compile("context.(size|length|window)|too long|too many tokens", re.IGNORECASE)
NOT_IMPLEMENTED = 501


class TransientError(Exception):
    """A failure that a retry may cure. `wait` is the pause in seconds that the server asks for."""

    def __init__(
        self, cause: str, wait: float | None = None, *, is_rate_limit: bool = False
    ) -> None:
        super().__init__(cause)
        self.wait = wait
        self.is_rate_limit = is_rate_limit


class KeepsFailingError(UserError):
    """The retries or the deadline of a request are used up."""


class RefusedError(UserError):
    """The server will not do this request, however often it is asked."""

    def __init__(self, message: str, status: int, detail: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.detail = detail

    @property
    def is_about_the_body(self) -> bool:
        return self.status in (400, 413, 422, NOT_IMPLEMENTED)


class FilteredError(RefusedError):
    """A content filter has blocked the prompt or its answer."""


def content_of(response: httpx2.Response, endpoint: Endpoint) -> dict[str, Json]:
    """The JSON of a successful response. Any other response raises one of the errors above."""
    text = response.text
    with suppress(ValueError):  # Undoes the escapes behind which a key could hide.
        text = json.dumps(json.loads(text), ensure_ascii=False)
    text = endpoint.without_key(text)
    if not response.is_success:
        raise _error_for(response, text, endpoint)
    if text.lstrip()[:1] not in ("{", ""):
        raise RefusedError(f"{response.url} does not answer in JSON. Check the base URL.", 200)
    try:
        content: dict[str, Json] = json.loads(text)
    except ValueError:
        raise TransientError("a reply that breaks off") from None
    if content.get("error") and _is_filtered(text):
        raise FilteredError(f"{response.url} answers: {_message(text)}.", 200)
    if content.get("error"):
        raise TransientError(f"an error: {_message(text)}")
    return content


def _error_for(response: httpx2.Response, text: str, endpoint: Endpoint) -> Exception:
    status, detail, wait = (
        response.status_code,
        _message(text),
        _retry_after(response, text),
    )
    if status == 402 or QUOTA_SPENT.search(text) or (OVER_QUOTA in text and wait is None):
        return RefusedError(
            f"The quota at {endpoint.url} is spent. "
            "Once it is renewed, the same command goes on from here.",
            status,
        )
    if status in (408, 429) or (status >= 500 and status != NOT_IMPLEMENTED):
        cause = f"status {status}: {detail}".removesuffix(": ")
        return TransientError(cause, wait, is_rate_limit=status == 429)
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
    if TOO_LONG.search(detail):
        hint = " With --set model.context=N, tasks shorten their prompts."
    elif status == 403:
        hint = (
            f" Check that {endpoint.key_variable} holds a key that may use {endpoint.model}, "
            "and that no proxy or firewall blocks the address."
        )
    elif status == 404:
        hint = " Check the model's name and the base URL, which usually ends in /v1."
    message = f"{response.url} answers with status {status}: {detail}".removesuffix(": ")
    kind = FilteredError if _is_filtered(text) else RefusedError
    return kind(f"{message}.{hint}", status, detail)


def _error(text: str) -> Json:
    """The error object in a response's text. Gemini wraps it in a list."""
    found: Json = text
    with suppress(ValueError):
        found = json.loads(text)
    if isinstance(found, list) and found:
        found = found[0]
    return found.get("error") or found if isinstance(found, dict) else found


def _message(text: str) -> str:
    detail = _error(text)
    if isinstance(detail, dict):
        detail = next(
            (detail[key] for key in ("message", "detail", "code") if detail.get(key)),
            None,
        )
    return " ".join(str(detail or "").split())[:300].rstrip(".")


def _is_filtered(text: str) -> bool:
    """Whether a content filter caused the error.

    Only some fields are searched, since some servers repeat the prompt in the others.
    """
    error = _error(text)
    if isinstance(error, dict):
        error = [error.get(key) for key in ("code", "type", "message", "innererror")]
    return bool(FILTERED.search(str(error)))


def _retry_after(response: httpx2.Response, text: str) -> float | None:
    """The header has a number of seconds, or a date. Gemini tells it in the error instead."""
    value = response.headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    with suppress(ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
    if told := RETRY_IN.search(text):
        return sum(float(number) * SECONDS[unit] for number, unit in re.findall(SPAN, told[1]))
    return None
