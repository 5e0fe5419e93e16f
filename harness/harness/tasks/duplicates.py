"""Examples that a model cannot tell apart, whatever their ids."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from harness.data.example import AnyExample
from harness.data.words import normalized
from harness.tasks.task import AnyTask, dump
from harness.util.hashing import Json, digest


def input_key(task: AnyTask, input: Any) -> str:
    """A digest of what the model sees of an input."""
    return digest(_normalized(dump(task.input_type, task.deduplication_key(input))))


def merged_groups(task: AnyTask, examples: Sequence[AnyExample]) -> list[str]:
    """Return each example's group, after merging groups that mostly repeat others' inputs.

    Such a group joins the one that has most of its inputs. Sharing a few inputs is not enough, and
    a group never links two others, since any two speeches say "Thank you".
    """
    inputs: dict[str, set[str]] = defaultdict(set)
    for example in examples:
        inputs[example.group].add(input_key(task, example.input))
    owner: dict[str, str] = {}
    merged = {}
    for group in sorted(inputs, key=lambda group: -len(inputs[group])):
        repeated = Counter(owner[key] for key in sorted(inputs[group]) if key in owner)
        is_repeat = 2 * repeated.total() > len(inputs[group])
        merged[group] = repeated.most_common(1)[0][0] if is_repeat else group
        for key in inputs[group]:
            owner.setdefault(key, merged[group])
    return [merged[example.group] for example in examples]


def common_groups(*groupings: Sequence[str]) -> list[str]:
    """Combine several groupings, so that examples share a group if they do in any of them.

    Each group has the name that its first example has in the first grouping.
    """
    first, *others = groupings
    joined = {group: group for group in first}

    def root(group: str) -> str:
        while joined[group] != group:
            joined[group] = joined[joined[group]]
            group = joined[group]
        return group

    for other in others:
        met: dict[str, str] = {}
        for own, theirs in zip(first, other, strict=True):
            joined[root(own)] = root(met.setdefault(theirs, own))
    names: dict[str, str] = {}
    return [names.setdefault(root(group), group) for group in first]


def _normalized(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _normalized(member) for key, member in value.items()}
    if isinstance(value, list):
        return list(map(_normalized, value))
    return normalized(value) if isinstance(value, str) else value
