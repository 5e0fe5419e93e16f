"""Keys and passwords among a run's settings, which are neither stored nor passed on."""

import re

from harness.serial import Json

_PLAIN = "api.?key|pass(?:word|wd|phrase)|secret|authorization|credentials?|cookie"
_TOKENS = "(?:access|api|auth|bearer|hf|refresh|session).?token|(?:access|private|secret).?key"
_NAME = re.compile(rf"(?:{_PLAIN}|{_TOKENS})$", re.IGNORECASE)
# These are everyday words too, so they count only in the tables that are passed on to others.
_NAME_IN_A_TABLE = re.compile(r"(?:^|[_-])(?:key|auth|headers)$|^token$", re.IGNORECASE)
_TABLES = {"body", "arguments"}
# Their keys are a task's labels, such as "password".
_BY_LABEL = {"labels", "classes", "candidates"}
_IN_A_URL = re.compile(
    rf"(?<=://)[^\s/]*@|(?<=[?&])[\w-]*(?:{_PLAIN}|key|token|sig|signature)=[^\s&]*&?",
    re.IGNORECASE,
)
_HINT = re.compile(rf'://|(?:{_PLAIN}|key|token|auth|headers)"')


def may_hold_credentials(json: str) -> bool:
    """A quick look, which spares most runs the search."""
    return bool(_HINT.search(json.lower()))


def without_credentials(value: Json, within: tuple[str, ...] = ()) -> Json:
    """`within` are the keys that lead to the value. A key with dots stands for several."""
    if isinstance(value, dict):
        places = {key: (*within, *key.split(".")) for key in value}
        return {
            key: without_credentials(member, places[key])
            for key, member in value.items()
            if not _is_credential(places[key], member)
        }
    if isinstance(value, list):
        return [without_credentials(member, within) for member in value]
    return _IN_A_URL.sub("", value) if isinstance(value, str) and "://" in value else value


def _is_credential(place: tuple[str, ...], value: Json) -> bool:
    *within, name = place
    if _TABLES.intersection(within):
        return bool(_NAME.search(name) or _NAME_IN_A_TABLE.search(name))
    return isinstance(value, str) and bool(_NAME.search(name)) and _BY_LABEL.isdisjoint(within)
