"""Examples that a model cannot tell apart, whatever their ids."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from harness.examples import AnyExample
from harness.serial import Json, digest
from harness.task import AnyTask, dump
from harness.words import normalized


def input_key(task: AnyTask, input: Any) -> str:
    """A digest of what the model sees of an input."""
    return digest(_normalized(dump(task.input_type, task.essence(input))))


def merged_groups(task: AnyTask, examples: Sequence[AnyExample]) -> list[str]:
    """Each example's group, where groups with the same inputs have become the first of them.

    Sharing only some inputs does not join two groups, since any two speeches say "Thank you".
    """
    inputs: dict[str, set[str]] = defaultdict(set)
    for example in examples:
        inputs[example.group].add(input_key(task, example.input))
    first: dict[frozenset[str], str] = {}
    merged = {group: first.setdefault(frozenset(keys), group) for group, keys in inputs.items()}
    return [merged[example.group] for example in examples]


def _normalized(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _normalized(member) for key, member in value.items()}
    if isinstance(value, list):
        return list(map(_normalized, value))
    return normalized(value) if isinstance(value, str) else value
