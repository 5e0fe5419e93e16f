"""The capabilities of tasks that have files of their own."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from harness.data.example import AnyExample
from harness.util.hashing import Json


@runtime_checkable
class NativeFiles(Protocol):
    """A benchmark with its own format for predictions, which `score` reads and `export` writes."""

    def read_predictions(self, folder: Path) -> tuple[Mapping[str, Any], Sequence[Path]]:
        """The outputs by example id, and the files that are not in the split."""

    def write_predictions(
        self, examples: Sequence[AnyExample], outputs: Sequence[Any]
    ) -> Mapping[str, str]:
        """The text of each file that `read_predictions` would read, by its name."""


@runtime_checkable
class ReadsOutputColumn(Protocol):
    """A task that must see all of a file's outputs before it can read any one of them."""

    def read_outputs(self, written: Sequence[Json]) -> Sequence[Json]:
        """Settle what only the whole column shows. Each output then goes to `read_output`."""


@runtime_checkable
class FromFiles(Protocol):
    """A task that is made from the user's files."""

    def files(self) -> Sequence[Path]:
        """All the files that another machine needs to run the task."""

    def left_out_ids(self) -> Sequence[str]:
        """The ids of rows that are not examples. Outputs for them are passed over."""


@runtime_checkable
class LocalData(Protocol):
    """A task that can tell whether reading its data would download anything."""

    def has_only_local_data(self) -> bool:
        """Whether all its data is in the user's own files."""
