"""Study files on a task that needs no real model."""

from pathlib import Path

import duckdb

import harness
from support import install_plugin, task_files

SUMS = """
tasks = "sums.toml"
models = ["knows:40", "slow:60"]
recipes = ["none", "memorise"]
sweep = { shots = [0, 2] }
"""


def write_sums(examples=120, folder="."):
    """`knows:N` gets the first N right, and two more for each shot."""
    test, train = ([(n, f"a{n}") for n in some] for some in (range(examples), range(1000, 1010)))
    file = Path(folder, "sums.toml")
    task_files.write_task(test, train, columns=("number", "answer"), prompt="{number}", file=file)


def write_study(text, name="study.toml"):
    Path(name).write_text(text, "utf-8")
    return name


def with_toys(folder):
    """The environment in which a command and its workers have support/plugin.py."""
    (folder / "site").mkdir()
    return install_plugin(folder / "site", "support.plugin")


def contents(monkeypatch, folder):
    """All of a store that does not depend on when it was made."""
    monkeypatch.setenv("HARNESS_RESULTS", str(folder))
    store = harness.Store()
    runs, problems = store.contents()
    assert not problems
    with duckdb.connect(str(Path(folder, "results.duckdb")), read_only=True) as database:
        rows = database.sql("SELECT run, count(*) FROM examples GROUP BY run").fetchall()
    assert dict(rows) == {run.id: run.examples for run in runs}
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {
        "runs": {r.id: (r.model, r.metrics, r.prompt_tokens, store.results(r)) for r in runs},
        "files": sorted(
            str(path.relative_to(folder)) for path in files if ".lock" not in path.name
        ),
    }
