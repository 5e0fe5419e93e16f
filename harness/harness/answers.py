"""Where the answer lies in what a model wrote."""

from collections.abc import Iterable

REASONING_START = "<think>"
REASONING_END = "</think>"


def after_reasoning(raw: str) -> str | None:
    """What follows the model's reasoning, or None while it is still reasoning."""
    _, ended, rest = raw.partition(REASONING_END)
    if ended:
        return rest.lstrip()
    return None if raw.lstrip().startswith(REASONING_START) else raw


def answer_in(raw: str, stop: Iterable[str]) -> str:
    answer = after_reasoning(raw) or ""
    end = min((answer.index(string) for string in stop if string in answer), default=len(answer))
    return answer[:end]
