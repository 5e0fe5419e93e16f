"""Training text from a task's own prompting generator, which is sent the right answers."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from harness.backends.lockstep import Round, in_lockstep
from harness.backends.requests import LogProbability, Reply, Request
from harness.data.example import AnyExample
from harness.tasks.columns import TableRow
from harness.tasks.task import AnyTask, Toolkit, dump_example
from harness.tasks.training import training_examples
from harness.util.errors import UserError
from harness.util.hashing import digest, digest_all


class TrainingPair(NamedTuple):
    """A request with the answer that a model is trained to give."""

    request: Request
    answer: str


def training_pairs(
    task: AnyTask, examples: Sequence[AnyExample], toolkit: Toolkit, counts: Counter[str]
) -> list[TrainingPair]:
    """Return the requests that `solve` makes for some examples, each with its right answer.

    It adds to `counts` the prompts that were `truncated`, and the requests `without_gold`.
    """
    pairs: list[list[TrainingPair]] = [[] for _ in examples]

    def answer(asked: Round) -> dict[int, list[Reply]]:
        replies = {}
        for index, requests in asked.items():
            answers = ((r, task.right_answer(examples[index], r)) for r in requests)
            known = [TrainingPair(request, text) for request, text in answers if text is not None]
            pairs[index] += filter(_is_right, known)
            if len(known) < len(requests):
                counts["without_gold"] += len(requests) - len(known)
            else:
                replies[index] = list(map(_reply, known))
        return replies

    solvers = [task.solve(example.input, toolkit) for example in examples]
    for prediction in in_lockstep(solvers, answer, "training").values():
        counts["truncated"] += prediction.counts.get("truncated", 0)
    return list(chain.from_iterable(pairs))


def requests_for(task: AnyTask, examples: Sequence[AnyExample], toolkit: Toolkit) -> list[Request]:
    """Return the requests that a model would get if it gave the right answer at every stage."""
    requests: list[list[Request]] = [[] for _ in examples]

    def answer(asked: Round) -> dict[int, list[Reply]]:
        for index, some in asked.items():
            requests[index] += some
        return {
            index: [Reply(task.right_answer(examples[index], request) or "") for request in some]
            for index, some in asked.items()
            if len(task.stages) > 1
        }

    in_lockstep([task.solve(example.input, toolkit) for example in examples], answer, "trial")
    return list(chain.from_iterable(requests))


def hold_out(
    examples: Sequence[AnyExample], share: float, seed: int
) -> tuple[list[AnyExample], list[AnyExample]]:
    """Split examples into those to train on and those to hold out.

    Whole groups are held out. They make up about `share` of the examples, and at most half.
    """
    sizes = Counter(example.group for example in examples)
    held: set[str] = set()
    count = 0
    for group in sorted(sizes, key=lambda group: digest(seed, group)):
        if count < share * len(examples) and count + sizes[group] <= len(examples) / 2:
            held.add(group)
            count += sizes[group]
    return [e for e in examples if e.group not in held], [e for e in examples if e.group in held]


def examples_digest(task: AnyTask, examples: Sequence[AnyExample]) -> str:
    """Return a digest of the examples' ids, groups, inputs and gold, and of a table's cells."""
    return digest_all(
        dump_example(task, one) | ({"input": dict(one.cells)} if isinstance(one, TableRow) else {})
        for one in examples
    )


def training_digest(task: AnyTask) -> str:
    """A digest of what the task uses of its training examples. Empty if it has none."""
    with suppress(UserError):
        return digest_all(dump_example(task, example) for example in training_examples(task))
    return ""


def _is_right(pair: TrainingPair) -> bool:
    """Of the labels whose likelihoods are asked for, only the right one is trained on."""
    request, answer = pair
    return not isinstance(request, LogProbability) or request.continuation.strip() == answer.strip()


def _reply(pair: TrainingPair) -> Reply:
    return Reply(pair.answer, log_probability=0.0 if _is_right(pair) else -math.inf)
