"""Telling keys and passwords from other settings, so that they are neither stored nor printed."""

import re
from typing import Any

HIDDEN = "[hidden]"
SECRET_NAME = re.compile(
    r"(^|_)(secrets?|passw(or)?d|pwd|passphrase|credentials?|auth(orization)?|cookie|jwt)($|_)"
)
# Models have keys and tokens of their own.
KEY_OR_TOKEN = re.compile(r"(^|_|api|access|auth|secret)(keys?(_id)?|token)$")
HARMLESS = re.compile(r"(cache_key|(^|_)(bos|eos|pad|unk|sep|cls|mask|start|end|stop)_token)$")
VARIABLE = re.compile(r"[A-Z_][A-Z0-9_]*|\w{1,23}")
SECRET_TEXT = re.compile(
    r"""(?<=://)[^\s"']+(?=@)  # A user and password in an address,
    | (?<=@)[^\s@/:]+:(?!//)\S+(?=@)  # also where its scheme is missing.
    | \bBearer\ [\w.~+/=-]{16,}
    | \b(sk|gsk|hf|xai)[-_][\w-]{0,80}[A-Za-z0-9]{20}[\w-]* | \bAIza[\w-]{30,}""",
    re.VERBOSE,
)
# All of it, since it may name a key in any way.
QUERY = re.compile(r"""((?:://|@)[^\s?#]{1,500}[?#])[^\s"']+""")


def redacted(value: Any) -> Any:
    """A copy of a text, list or dict in which keys and passwords are replaced by `[hidden]`."""
    if isinstance(value, dict):
        return {name: _hidden_member(name, member) for name, member in value.items()}
    if isinstance(value, list):
        return [redacted(member) for member in value]
    if isinstance(value, str):
        return QUERY.sub(rf"\1{HIDDEN}", SECRET_TEXT.sub(HIDDEN, value))
    return value


def _hidden_member(name: str, value: Any) -> Any:
    # `apiKey`, `X-API-Key` and `headers.api_key` all end in `api_key`.
    spelt = re.sub(r"(?<=[a-z])(?=[A-Z])|[-.]", "_", name).lower()
    if spelt == "properties" and isinstance(value, dict):  # A JSON schema names an answer's fields.
        return {field: redacted(member) for field, member in value.items()}
    if value in (None, True, False):
        return value
    if spelt.endswith("key_variable"):
        is_secret = not VARIABLE.fullmatch(str(value))
    elif KEY_OR_TOKEN.search(spelt):
        is_secret = not HARMLESS.search(spelt)
    else:
        is_secret = bool(SECRET_NAME.search(spelt))
    return HIDDEN if is_secret else redacted(value)
