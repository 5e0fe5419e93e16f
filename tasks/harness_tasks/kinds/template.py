"""Prompts with `{column}` in them. A value is put in once, and is never read as a template."""

import re
from collections.abc import Mapping

from harness.data import column_name

_PART = re.compile(r"\{\{|\}\}|\{([^{}\n]+)\}")


def columns_in(template: str) -> list[str]:
    return [column_name(name) for name in _PART.findall(template) if name]


def fill(template: str, values: Mapping[str, str]) -> str:
    return _PART.sub(lambda part: values[column_name(part[1])] if part[1] else part[0][0], template)


def ending(template: str) -> str:
    """The lines that follow the last one with a value, such as `Answer:`."""
    ends = [part.end() for part in _PART.finditer(template) if part[1]]
    return template[max(ends, default=0) :].partition("\n")[2].strip()


def fixed_parts(template: str) -> list[str]:
    """The texts before, between and after the values."""
    return fill(template, dict.fromkeys(columns_in(template), "\0")).split("\0")
