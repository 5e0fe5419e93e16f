"""Finding tasks through lm-eval's own loader."""

import io
import logging
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stderr
from functools import cache
from pathlib import Path
from typing import Any

import datasets
import numpy as np
from lm_eval.tasks import TaskManager
from lm_eval.tasks._index import Entry, Kind
from lm_eval.tasks._yaml_loader import load_yaml

from harness import UserError, unknown
from harness.util import user_path


def load(target: str) -> dict[str, Any]:
    """The `tasks` and `groups` that a name or the path of a YAML file stands for."""
    if target.lower().endswith((".yaml", ".yml")):
        path = user_path(target)
        if not path.is_file():
            raise UserError(f"There is no file {path}.")
        with as_lm_eval(target):
            return _load_file(path.resolve())
    with as_lm_eval(target):
        manager = _with_built_in_tasks()
        if target not in manager.task_index:
            raise unknown("lm-eval task", target, manager.all_tasks)
        return dict(manager.load([target]))


@contextmanager
def as_lm_eval(name: str, *, bars: bool = True) -> Iterator[None]:
    """Run lm-eval's code with the seeds that it sets, and turn its errors into a `UserError`."""
    logging.getLogger("lm_eval").setLevel(logging.ERROR)
    datasets.logging.set_verbosity(logging.CRITICAL)
    # Else even a local file is announced to a server.
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    states = random.getstate(), np.random.get_state()
    random.seed(0)
    np.random.seed(1234)
    try:
        with nullcontext() if bars and sys.stderr.isatty() else redirect_stderr(io.StringIO()):
            yield
    except UserError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {str(error)[:400]}"
        raise UserError(f"The lm-eval task {name} fails with {cause}") from error
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


@cache
def _with_built_in_tasks(folder: Path | None = None) -> Any:
    """A task manager that knows the built-in tasks. It takes ten seconds to index them."""
    return TaskManager(include_path=folder)


def _load_file(path: Path) -> dict[str, Any]:
    written = load_yaml(path, resolve_func=False)
    if "group" not in written:
        return dict(TaskManager(include_defaults=False).load([str(path)]))
    manager = TaskManager(include_path=path.parent, include_defaults=False)
    members = (m if isinstance(m, str) else m.get("group") or m["task"] for m in written["task"])
    if not set(members) <= set(manager.all_tasks):
        manager = _with_built_in_tasks(path.parent)
    # lm-eval fails on a group's path, and another file beside it may have taken the name.
    name = written["group"]
    manager.task_index[name] = Entry(name=name, kind=Kind.GROUP, yaml_path=path)
    return dict(manager.load([name]))
