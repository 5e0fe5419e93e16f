"""Run files: Parquet with a row for each example, and the run itself in the metadata."""

import json
import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from harness.errors import UserError
from harness.record import Call, Result, Run
from harness.serial import storable, to_json

FORMAT = 1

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
    }
)

log = logging.getLogger("harness")


def path_of(folder: Path, run_id: str) -> Path:
    return folder / f"{run_id}.parquet"


def check_writable(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()


def write_once(folder: Path, run: Run, results: Sequence[Result]) -> Run:
    """Write the run unless a sound copy is there. The caller holds the store's lock."""
    path = path_of(folder, run.id)
    with suppress(UserError):
        read_results(path)
        return read_run(path)
    metadata = {"harness.format": str(FORMAT), "harness.run": to_json(run.model_dump(mode="json"))}
    draft = folder / ".draft"
    try:
        with draft.open("wb") as file:
            table = to_table(results).replace_schema_metadata(metadata)
            pq.write_table(table, file, compression="zstd", write_page_checksum=True)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return read_run(path)


def read_runs(folder: Path) -> list[Run]:
    runs = []
    for path in sorted(folder.glob("[!.]*.parquet")):
        try:
            runs.append(read_run(path))
        except UserError as error:
            log.warning("%s It is skipped.", error)
    return sorted(runs, key=lambda run: run.created)


def read_run(path: Path) -> Run:
    with _opened(path) as file:
        metadata = file.schema_arrow.metadata
        if int(metadata[b"harness.format"]) > FORMAT:
            raise UserError(f"{path} was written by a newer version of the harness.")
        run = Run.model_validate_json(metadata[b"harness.run"])
    if run.id != path.stem:
        raise UserError(f"{path} holds the run {run.id}, and must be named after it.")
    return run


def read_results(path: Path) -> list[Result]:
    with _opened(path) as file:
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
            )
            for row in file.read().to_pylist()
        ]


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
        }
        for result in results
    ]
    return pa.Table.from_pylist(rows, schema=SCHEMA)


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            yield file
    except (pa.ArrowException, OSError, KeyError, TypeError, ValueError) as error:
        raise UserError(f"{path} is damaged, or is not a run.") from error
