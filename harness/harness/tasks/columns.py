"""Examples that are rows of a user's table, which can gain columns that the task does not use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from harness.data.example import AnyExample, Example, Gold
from harness.util.hashing import digest, digest_all

DIGEST_LENGTH = 16


@dataclass(frozen=True)
class TableRow(Example[dict[str, str], Gold]):
    """An example from a table. Its input has the columns that the task uses."""

    cells: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The whole row but for its target: the input, the metadata and any id."""


def column_digests(examples: Sequence[AnyExample]) -> tuple[dict[str, str], dict[str, str]]:
    """Return digests of a table's used and unused columns, or nothing if it is no table."""
    rows = [example for example in examples if isinstance(example, TableRow)]
    if not rows:
        return {}, {}
    # Each digest covers this too, so two tables that agree in a column have the same rows.
    common = digest_all([row.id, row.group, row.gold] for row in rows)
    digests = {
        name: digest(common, [row.cells.get(name) for row in rows])[:DIGEST_LENGTH]
        for name in dict.fromkeys(name for row in rows for name in row.cells)
    }
    used = {name: digests.pop(name) for name in rows[0].input}
    return used, digests
