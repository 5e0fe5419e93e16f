"""Which runs may be compared."""

from collections.abc import Iterable
from typing import NamedTuple

from harness.records.run import FAILURES, Run
from harness.util.errors import some_of


class Obstacle(NamedTuple):
    """Why two runs cannot be compared as they are."""

    reason: str
    """A sentence that says what differs."""
    is_in_the_examples: bool = False
    """Whether the runs can still be compared on the examples that are the same in both."""


class RankingKey(NamedTuple):
    """What runs have in common if they stand in one ranking."""

    benchmark: str
    kept_apart: tuple[str, ...]
    """The reasons why none of them has a rank. A run whose replies failed is not kept apart."""
    examples: str
    """Empty for the whole split."""

    @classmethod
    def of(cls, run: Run) -> "RankingKey":
        """Return the ranking in which a run stands."""
        # The limit, since a copy without text has another digest of its examples than the run.
        examples = f"{limit}-{run.examples}" if (limit := run.invocation.limit) else run.selection
        return cls(run.benchmark, tuple(r for r in run.unranked if r not in FAILURES), examples)


def obstacle(a: Run, b: Run) -> Obstacle | None:
    """Return what keeps two runs from being compared, or None if nothing does.

    Runs may be compared if they have the same task, version, split, metrics and examples. The
    examples of a task file are the same if they agree in every column that either run uses.
    """
    # A copy without text has stand-ins for the paths and addresses in its scoring.
    if a.benchmark != b.benchmark or a.scoring.keys() != b.scoring.keys():
        if a.task != b.task:
            return Obstacle(_differ_in(f"task ({a.task} and {b.task})"))
        if a.has_built_in_task != b.has_built_in_task:
            return Obstacle(_differ_in(f"task (the built-in {a.task} and another of that name)"))
        if a.task_version != b.task_version:
            versions = f"task version ({a.task_version} and {b.task_version})"
            return Obstacle(f"{_differ_in(versions)} Run the older one again.")
        if a.split != b.split:
            return Obstacle(_differ_in(f"split ({a.split} and {b.split})"))
        metrics = [m for m in a.scoring | b.scoring if a.scoring.get(m) != b.scoring.get(m)]
        if metrics:
            return Obstacle(_differ_in(f"scoring ({some_of(metrics)})"))
        if not a.has_data_of(b):
            return Obstacle(_differ_in(f"data ({_change_of_data(a, b)})"), True)
    if RankingKey.of(a).examples != RankingKey.of(b).examples:
        return Obstacle(f"The runs cover different examples ({a.examples} and {b.examples}).", True)
    return None


def comparable_sets(runs: Iterable[Run]) -> list[list[Run]]:
    """Sort runs into sets within which there is no `obstacle`, each run once."""
    sets: list[list[Run]] = []
    for run in {run.id: run for run in runs}.values():
        fitting = (some for some in sets if not any(obstacle(run, other) for other in some))
        if found := next(fitting, None):
            found.append(run)
        else:
            sets.append([run])
    return sets


def _differ_in(what: str) -> str:
    return f"The runs cannot be compared: they differ in {what}."


def _change_of_data(a: Run, b: Run) -> str:
    if a.examples != b.examples:
        return f"{a.examples} and {b.examples} examples"
    of_a, of_b = a.all_columns, b.all_columns
    same = {name for name in of_a if of_a[name] == of_b.get(name)}
    changed = [name for name in a.columns | b.columns if name not in same]
    # Other ids, groups or gold change the digest of every column.
    return f"the column {some_of(changed)}" if same else "some ids, groups, inputs or right answers"
