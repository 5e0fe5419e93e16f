"""Prompts with `{column}` in them. A value is put in once, and is never read as a template."""

import re
from collections.abc import Mapping

from harness_tasks.taskfile.tables import column_name

_PART = re.compile(r"\{\{|\}\}|\{([^{}\n]+)\}")


def columns_in(template: str) -> list[str]:
    return [column_name(name) for name in _PART.findall(template) if name]


def fill(template: str, values: Mapping[str, str]) -> str:
    return _PART.sub(lambda part: values[column_name(part[1])] if part[1] else part[0][0], template)
