"""Training text from a task's own prompting generator, which is sent the right answers."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from harness.backends.requests import LogProbability, Reply, Request
from harness.data.example import AnyExample
from harness.tasks.task import AnyTask, Toolkit, dump_example
from harness.util.hashing import digest, digest_all
from harness.util.progress_bars import progress


class TrainingPair(NamedTuple):
    request: Request
    answer: str


def training_pairs(
    task: AnyTask, examples: Sequence[AnyExample], toolkit: Toolkit, counts: Counter[str]
) -> list[TrainingPair]:
    """In `counts`, the prompts that were `truncated`, and the requests `without_gold`."""
    found: list[TrainingPair] = []
    with progress("training prompts", len(examples)) as advance:
        for example in examples:
            found += _pairs_of(task, example, toolkit, counts)
            advance(1)
    return found


def requests_for(task: AnyTask, example: AnyExample, toolkit: Toolkit) -> list[Request]:
    """Those of a model that gives the right answers, and an empty one where the gold has none."""
    solver = task.solve(example.input, toolkit)
    asked: list[Request] = []
    with suppress(StopIteration):
        asked += (requests := next(solver))
        while len(task.stages) > 1:
            replies = [Reply(task.right_answer(example, request) or "") for request in requests]
            asked += (requests := solver.send(replies))
    return asked


def hold_out(
    examples: Sequence[AnyExample], share: float, seed: int
) -> tuple[list[AnyExample], list[AnyExample]]:
    """Those to train on, and whole groups that are about `share` of all. At most half go."""
    sizes = Counter(example.group for example in examples)
    held: set[str] = set()
    count = 0
    for group in sorted(sizes, key=lambda group: digest(seed, group)):
        if count < share * len(examples) and count + sizes[group] <= len(examples) / 2:
            held.add(group)
            count += sizes[group]
    return [e for e in examples if e.group not in held], [e for e in examples if e.group in held]


def examples_digest(task: AnyTask, examples: Sequence[AnyExample]) -> str:
    return digest_all(dump_example(task, example) for example in examples)


def _pairs_of(
    task: AnyTask, example: AnyExample, toolkit: Toolkit, counts: Counter[str]
) -> Iterable[TrainingPair]:
    solver = task.solve(example.input, toolkit)
    try:
        requests = next(solver)
        while True:
            answers = [task.right_answer(example, request) for request in requests]
            taught = [
                TrainingPair(r, a) for r, a in zip(requests, answers, strict=True) if a is not None
            ]
            yield from filter(_is_right, taught)
            if len(taught) < len(requests):
                counts["without_gold"] += len(requests) - len(taught)
                return
            requests = solver.send(list(map(_reply, taught)))
    except StopIteration as finished:
        counts["truncated"] += finished.value.counts.get("truncated", 0)


def _is_right(pair: TrainingPair) -> bool:
    """Of the labels whose likelihoods are asked for, only one is taught."""
    request, answer = pair
    return not isinstance(request, LogProbability) or request.continuation.strip() == answer.strip()


def _reply(pair: TrainingPair) -> Reply:
    return Reply(pair.answer, log_probability=0.0 if _is_right(pair) else -math.inf)
