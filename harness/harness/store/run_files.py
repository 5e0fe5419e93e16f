"""Run files: Parquet with a row for each example, and the run itself in the metadata."""

import json
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from harness.records.run import Call, Result, Run
from harness.stats.totals import GroupTotals
from harness.store.secrets import without_secrets
from harness.util.errors import UserError
from harness.util.files import replacing
from harness.util.hashing import storable, to_json

FORMAT = 2
MAX_BYTES = 8 * 10**9
RUNS_TO_REMEMBER = 20_000

_CALL = pa.struct(
    {
        "stage": pa.string(),
        "prompt": pa.string(),
        "reply": pa.string(),
        "log_probability": pa.float64(),
    }
)
SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "group_id": pa.string(),
        "input": pa.string(),
        "gold": pa.string(),
        "output": pa.string(),
        "details": pa.string(),
        "tallies": pa.map_(pa.string(), pa.map_(pa.string(), pa.float64())),
        "counts": pa.map_(pa.string(), pa.int64()),
        "requests": pa.list_(_CALL),
        "metadata": pa.string(),
    }
)


class DamagedError(UserError):
    pass


def path_of(folder: Path, run_id: str) -> Path:
    return folder / f"{run_id}.parquet"


def write(path: Path, run: Run, results: Sequence[Result]) -> None:
    metadata = {"harness.format": str(FORMAT), "harness.run": header_of(run)}
    with replacing(path) as file:
        table = to_table(results).replace_schema_metadata(metadata)
        pq.write_table(table, file, compression="zstd", write_page_checksum=True)
        file.flush()
        os.fsync(file.fileno())


def header_of(run: Run) -> str:
    return to_json(without_secrets(run.model_dump(mode="json")))


def read_runs(paths: Iterable[Path]) -> tuple[dict[Path, Run], list[str]]:
    """The runs by their files, and what is wrong with the files that hold none."""
    runs, problems = {}, []
    for path in paths:
        try:
            with suppress(FileNotFoundError):
                state = path.stat()
                runs[path] = _remembered_run(path.absolute(), state.st_size, state.st_ctime_ns)
        except UserError as error:
            problems.append(f"{error} It is skipped.")
    return runs, problems


@lru_cache(maxsize=RUNS_TO_REMEMBER)
def _remembered_run(path: Path, *_state: int) -> Run:
    run = read_run(path)
    if run.id != path.stem:
        raise UserError(f"{path} holds the run {run.id}, and must be named after it.")
    return run


def read_run(path: Path) -> Run:
    """Reads a run of any format, and hides any key or password that an earlier version stored."""
    header = read_header(path)
    with _as_damage(path):
        return Run.model_validate(without_secrets(json.loads(header)))


def read_header(path: Path) -> str:
    """The run as JSON, just as it was written."""
    with _opened(path) as file:
        metadata = file.schema_arrow.metadata
        if int(metadata[b"harness.format"]) > FORMAT:
            raise UserError(f"{path} was written by a newer version of the harness.")
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        if sum(group.total_byte_size for group in groups) > MAX_BYTES:
            raise UserError(f"{path} unpacks to more than the limit of {MAX_BYTES // 10**9} GB.")
        return str(metadata[b"harness.run"], "utf-8")


def read_ids(path: Path) -> list[str]:
    with _opened(path) as file:
        return list(file.read(["id"], use_threads=False)["id"].to_pylist())


def read_results(path: Path, groups: Collection[str] | None = None) -> list[Result]:
    with _opened(path) as file:
        table = file.read()
        if groups is not None:
            wanted = set(groups)
            table = table.filter([group in wanted for group in table["group_id"].to_pylist()])
        return [
            Result(
                id=row["id"],
                group=row["group_id"],
                input=json.loads(row["input"]),
                gold=json.loads(row["gold"]),
                output=json.loads(row["output"]),
                details=json.loads(row["details"]),
                tallies={metric: dict(tallies) for metric, tallies in row["tallies"]},
                counts=dict(row["counts"]),
                requests=[Call(**call) for call in row["requests"]],
                metadata=json.loads(row.get("metadata", "{}")),  # Format 1 has none.
            )
            for row in table.to_pylist()
        ]


class Tallies(NamedTuple):
    """A run's numbers, without its texts."""

    ids: list[str]
    groups: list[str]
    by_metric: dict[str, GroupTotals]
    """With a row for each example."""


def read_tallies(path: Path) -> Tallies:
    with _opened(path) as file:
        table = file.read(["id", "group_id", "tallies"], use_threads=False)
        metrics = table["tallies"].combine_chunks()
        numbers = metrics.items
        example_of = np.repeat(np.arange(len(table)), np.diff(_array(metrics.offsets)))
        entry_of = np.repeat(np.arange(len(numbers)), np.diff(_array(numbers.offsets)))
        (metric_names, metric_of), (names, name_of) = map(_coded, (metrics.keys, numbers.keys))
        values, by_metric = _array(numbers.items), {}
        for code, metric in enumerate(metric_names):
            own = metric_of[entry_of] == code
            used, columns = np.unique(name_of[own], return_inverse=True)
            rows = np.zeros((len(table), len(used)))
            rows[example_of[entry_of[own]], columns] = values[own]
            by_metric[metric] = GroupTotals([names[at] for at in used], rows)
        return Tallies(table["id"].to_pylist(), table["group_id"].to_pylist(), by_metric)


def _coded(texts: pa.Array) -> tuple[list[str], NDArray[Any]]:
    coded = texts.dictionary_encode()
    return coded.dictionary.to_pylist(), _array(coded.indices)


def _array(numbers: pa.Array) -> NDArray[Any]:
    # Not `to_numpy`, which imports pandas where it is installed.
    return np.from_dlpack(numbers)


def read_outputs(path: Path) -> dict[str, str]:
    """Each example's output as JSON text, by its id."""
    with _opened(path) as file:
        columns = file.read(["id", "output"]).to_pydict()
        return dict(zip(columns["id"], columns["output"], strict=True))


def to_table(results: Sequence[Result]) -> pa.Table:
    rows = [
        {
            "id": storable(result.id),
            "group_id": storable(result.group),
            "input": to_json(result.input),
            "gold": to_json(result.gold),
            "output": to_json(result.output),
            "details": to_json(result.details),
            "tallies": result.tallies,
            "counts": result.counts,
            "requests": [
                vars(call) | {"prompt": storable(call.prompt), "reply": storable(call.reply)}
                for call in result.requests
            ],
            "metadata": to_json(result.metadata),
        }
        for result in results
    ]
    return pa.Table.from_pylist(rows, schema=SCHEMA)


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    with _as_damage(path), pq.ParquetFile(path, page_checksum_verification=True) as file:
        yield file


@contextmanager
def _as_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise DamagedError(f"{path} is damaged, or is not a run.") from error
