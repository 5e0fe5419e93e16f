"""Run files as an earlier version would have left them."""

import json
from pathlib import Path

import pyarrow.parquet as pq

import harness


def rewritten(path, change, to=None):
    table = pq.read_table(path)
    run = json.loads(table.schema.metadata[b"harness.run"]) | change
    metadata = table.schema.metadata | {b"harness.run": json.dumps(run)}
    pq.write_table(table.replace_schema_metadata(metadata), to or path)


def changed(run, **change):
    """Changes a stored run. With another `id`, it makes a second one and returns that id."""
    id, folder = change.get("id", run.id), harness.Store().folder / "runs"
    rewritten(folder / f"{run.id}.parquet", change, folder / f"{id}.parquet")
    return id


def as_format_1(run):
    """Takes from a stored run what format 2 added, and returns it as it is then read."""
    path = harness.Store().folder / "runs" / f"{run.id}.parquet"
    table = pq.read_table(path)
    header = json.loads(table.schema.metadata[b"harness.run"])
    for key in ("declaration", "training_data", "columns", "unused_columns", "metric_usage"):
        del header[key]
    del header["built_in"]
    metadata = {"harness.format": "1", "harness.run": json.dumps(header)}
    pq.write_table(table.drop_columns("metadata").replace_schema_metadata(metadata), path)
    return harness.Store().find(run.id)[0]


def all_bytes(path):
    """Those of a run file, and what its pages unpack to."""
    table = pq.read_table(path)
    return Path(path).read_bytes() + str([table.to_pylist(), table.schema.metadata]).encode()
