"""Which benchmark a run of a table joins, once the table's unused columns have changed.

A benchmark's id is made from the whole table, so that runs of one file share it whichever columns
their prompts show. A run of a changed table takes the id of the stored runs that it agrees with.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress

from harness.records.run import Result, Run
from harness.tasks.columns import digests_by_column
from harness.util.errors import UserError
from harness.util.hashing import digest


def joined(run: Run, stored: Sequence[Run], results_of: Callable[[Run], list[Result]]) -> Run:
    """Return `run` with the id of a benchmark whose stored runs all have its data."""
    if not run.columns:
        return run
    by_id: dict[str, list[Run]] = defaultdict(list)
    for other in stored:
        if _what_is_scored(other) == _what_is_scored(run):
            by_id[other.benchmark].append(other)

    def agreement(id: str) -> list[bool]:
        """Return whether the run agrees with each table of a benchmark whose columns are known."""
        others = by_id[id]
        if all(other.data == run.data for other in others):
            return [True] * len(others)
        known = {other.data: other for other in others if other.columns}
        for other in others:
            if other.data not in known and (read := _with_columns(other, results_of)):
                known[other.data] = read
        recorded = [other for other in others if other.columns]
        return [run.has_data_of(other) for other in (*recorded, *known.values())]

    for id in dict.fromkeys([run.benchmark, *reversed(by_id)]):
        if all(agreed := agreement(id)) and by_id[id] and (agreed or id == run.benchmark):
            return run.model_copy(update={"benchmark": id})
    if by_id[run.benchmark]:
        # It uses a column that is different for a run which has joined that benchmark.
        return run.model_copy(update={"benchmark": digest(run.benchmark, run.columns)[:12]})
    return run


def _what_is_scored(run: Run) -> object:
    return run.task, run.task_version, run.split, run.scoring


def _with_columns(run: Run, results_of: Callable[[Run], list[Result]]) -> Run | None:
    """A run of format 1 has all columns in its input, and any of them may have been used."""
    if run.has_text and not run.selection:
        with suppress(UserError):
            results = results_of(run)
            # Without a group column, equal rows were stored under the id of the first.
            is_grouped = bool({r.group for r in results} - {r.id for r in results})
            rows = [([r.id, r.group if is_grouped else r.id, r.gold], r.input) for r in results]
            if all(isinstance(cells, dict) for _, cells in rows):
                return run.model_copy(update={"columns": digests_by_column(rows)})
    return None
