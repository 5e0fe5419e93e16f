"""The format of answers: how we write them, and how we read a model's."""

import re
from collections.abc import Iterable

from harness.data import composed
from harness_tasks.benchmarks.germeval.annotations import ROLES, Annotation, Span
from harness_tasks.benchmarks.germeval.passage import Passage
from harness_tasks.benchmarks.germeval.wording import NONE, WORDINGS, Wording

_BRACKETS = re.compile(r"\[([^\[\]]*)\]")
# The comma in "1,5" is part of the word.
_BETWEEN_WORDS = re.compile(r"\s+|(?<!\d),|,(?!\d)")
# Chat models like to number their lines, or to set the names in bold.
_ROLE_LINE = re.compile(r"[-*•\d.)\s]*([^\W\d]+)[*\s]*:\**(.*)")
_ROLE_NAMED = {role.lower(): role for role in ROLES} | {
    name.lower(): role for wording in WORDINGS.values() for role, name in wording.role_names.items()
}


def write_cues(cues: Iterable[Span], passage: Passage) -> str:
    return ", ".join(f"[{', '.join(passage.words_of(cue))}]" for cue in cues) or NONE


def write_roles(annotation: Annotation, passage: Passage, wording: Wording) -> str:
    return "\n".join(
        f"{name}: {' '.join(passage.words_of(annotation.get(role, ()))) or NONE}"
        for role, name in wording.role_names.items()
    )


def read_cues(answer: str) -> list[list[str]] | None:
    """The words of each cue, or None for an answer in another format."""
    bracketed = _BRACKETS.findall(composed(answer))
    if not bracketed and NONE not in answer.upper():
        return None
    cues = (_words(_BETWEEN_WORDS.split(cue)) for cue in bracketed)
    return [words for words in cues if words]


def read_roles(answer: str) -> dict[str, list[str]] | None:
    """The words of each role that has a line, or None if none has. The first line counts."""
    roles: dict[str, list[str]] = {}
    for line in composed(answer).split("\n"):
        if (match := _ROLE_LINE.match(line)) and (role := _ROLE_NAMED.get(match[1].lower())):
            roles.setdefault(role, _words(match[2].split()))
    return roles if roles or answer.strip().upper() == NONE else None


def _words(parts: Iterable[str]) -> list[str]:
    return [part for part in parts if part and NONE not in part.upper()]
