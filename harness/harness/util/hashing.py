"""JSON as we store, print and fingerprint it."""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any, TypeAlias

Json: TypeAlias = Any
"""A value that can be written as JSON."""

_SURROGATE = re.compile("[\ud800-\udfff]")


def storable(text: str) -> str:
    """`text` without lone surrogates, which models can emit and UTF-8 cannot hold."""
    return _SURROGATE.sub("\ufffd", text)


def to_json(value: Json) -> str:
    return storable(json.dumps(value, ensure_ascii=False))


def digest(*values: Json) -> str:
    """The SHA-256 of JSON values, in hex. The order of an object's keys does not change it."""
    return digest_all(values)


def digest_all(values: Iterable[Json]) -> str:
    fingerprint = hashlib.sha256()
    for value in values:
        fingerprint.update(json.dumps(value, sort_keys=True).encode() + b"\n")
    return fingerprint.hexdigest()
