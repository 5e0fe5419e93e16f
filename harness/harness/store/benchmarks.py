"""Which benchmark a run of a table joins, once the table's unused columns have changed.

A benchmark's id is made from the whole table, so that runs of one file share it whichever columns
their prompts show. A run of a changed table takes the id of the stored runs that it agrees with.
"""

from collections import defaultdict
from collections.abc import Sequence

from harness.records.run import Run
from harness.util.hashing import digest


def joined(run: Run, stored: Sequence[Run]) -> Run:
    """Return `run` with the id of a benchmark whose stored runs all have its data."""
    if not run.columns:
        return run
    by_id: dict[str, list[Run]] = defaultdict(list)
    for other in stored:
        if _what_is_scored(other) == _what_is_scored(run):
            by_id[other.benchmark].append(other)

    def agreement(id: str) -> list[bool]:
        """Return whether the run agrees with each table of a benchmark whose columns are known."""
        known = (other for other in by_id[id] if other.columns or other.data == run.data)
        return [run.has_data_of(other) for other in known]

    for id in dict.fromkeys([run.benchmark, *reversed(by_id)]):
        if all(agreed := agreement(id)) and by_id[id] and (agreed or id == run.benchmark):
            return run.model_copy(update={"benchmark": id})
    if by_id[run.benchmark]:
        # It uses a column that is different for a run which has joined that benchmark.
        return run.model_copy(update={"benchmark": digest(run.benchmark, run.columns)[:12]})
    return run


def published_id(run: Run, stored: Sequence[Run]) -> str:
    """Return the benchmark of a run's copy without text, which cannot be checked by its columns.

    Another store can have given the same id to a table with other cells in an added column.
    """
    tables = (one.all_columns for one in stored if one.benchmark == run.benchmark and one.columns)
    first = next(tables, run.all_columns)
    if run.columns.items() <= first.items():
        return run.benchmark
    return digest(run.benchmark, run.data)[:12]


def _what_is_scored(run: Run) -> object:
    return run.task, run.task_version, run.split, run.scoring
