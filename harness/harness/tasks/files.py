"""The capabilities of tasks that have files of their own."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from harness.data.example import AnyExample
from harness.util.hashing import Json


@runtime_checkable
class NativeFiles(Protocol):
    """A task with its own file format for predictions, which `score` reads and `export` writes."""

    def read_predictions(self, folder: Path) -> tuple[Mapping[str, Any], Sequence[Path]]:
        """Return the outputs by example id, and the files that are not in the split."""

    def write_predictions(
        self, examples: Sequence[AnyExample], outputs: Sequence[Any]
    ) -> Mapping[str, str]:
        """Return the text of each file that `read_predictions` would read, by the file's name."""


@runtime_checkable
class ReadsOutputColumn(Protocol):
    """A task that must see all of a file's outputs before it can read any one of them."""

    def read_outputs(self, written: Sequence[Json]) -> Sequence[Json]:
        """Interpret the outputs together, such as whether they are labels' keys or their words.

        Each of the returned values then goes to `Task.read_output`.
        """


@runtime_checkable
class FromFiles(Protocol):
    """A task that is made from the user's files."""

    def files(self) -> Sequence[Path]:
        """Return all the files that another machine needs to run the task."""

    def left_out_ids(self) -> Sequence[str]:
        """Return the ids of rows that are not examples. `score` ignores outputs for them."""


@runtime_checkable
class LocalData(Protocol):
    """A task that can tell whether reading its data would download anything."""

    def has_only_local_data(self) -> bool:
        """Whether all its data is in the user's own files."""
