"""What a rater is shown, and in which order."""

from collections.abc import Sequence
from typing import NamedTuple

import harness
from harness import Question, Run, UserError
from harness.analysis import questions_of
from harness.store import read_ratings
from harness.util import digest


class Item(NamedTuple):
    run: str
    example: str
    input: str
    output: str
    questions: tuple[Question, ...]


def runs_to_rate(names: Sequence[str]) -> list[Run]:
    """The named runs, or else all that have questions for raters, preferring ranked ones."""
    store = harness.Store()
    replaced = store.replacements(stored := store.runs())
    rateable = [run for run in stored if run.id not in replaced and questions_of(run)]
    if not rateable:
        raise UserError("No run can be rated. Make one with `harness run --task dialogue_fr`.")
    runs = []
    for name in names:
        own = [run for run in rateable if run.model == name]
        [run] = own if len(own) == 1 else store.find(name)
        if not questions_of(run):
            raise UserError(f"{run.task}, the task of {name}, has no questions for raters.")
        runs.append(run)
    chosen = runs or [run for run in rateable if run.ranked] or rateable
    return list({run.id: run for run in chosen}.values())


def items_of(runs: Sequence[Run]) -> list[Item]:
    return [
        Item(run.id, result.id, str(result.input), str(result.output), questions_of(run))
        for run in runs
        for result in harness.show(run)
    ]


def in_order_for(rater: str, items: Sequence[Item]) -> list[Item]:
    """All raters meet the examples in one shuffled order, so that unfinished work still overlaps.

    Within an example, the runs are shuffled anew for each example and rater.
    """
    return sorted(
        items, key=lambda item: (digest(item.example), digest(rater, item.run, item.example))
    )


def answers_of(rater: str) -> dict[tuple[str, str], dict[str, str]]:
    """A rater's answers by run and example, and then by question."""
    answers: dict[tuple[str, str], dict[str, str]] = {}
    for rating in read_ratings(rater):
        answers.setdefault((rating.run, rating.example), {})[rating.question] = rating.answer
    return answers
