"""Writes a plugin from the templates in this folder."""

import re
import shlex
import sys
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Annotated

import typer

import harness
from harness import UserError

LONGEST_NAME = 64
NAME = re.compile(r"[a-z]([a-z0-9_-]*[a-z0-9])?", re.IGNORECASE | re.ASCII)
TEMPLATE_OF = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "src/$module/__init__.py": "hooks.py",
    "src/$module/task.py": "task.py",
    "src/$module/test.jsonl": "test.jsonl",
    "tests/test_task.py": "test_task.py",
}


def new_plugin(
    name: Annotated[str, typer.Argument(help="The name of the task, and of the folder to write.")],
) -> None:
    """Write a small working plugin: a task with a few rows of data, an entry point and a test."""
    if len(name) > LONGEST_NAME or not NAME.fullmatch(name):
        raise UserError(
            f"{name!r} cannot be a plugin's name. Use up to {LONGEST_NAME} ASCII letters, digits, "
            "- and _, as in my-task."
        )
    if name in (task["name"] for task in harness.list("tasks")):
        raise UserError(f"There already is a task named {name}.")
    folder = Path(name)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{name} already exists. Choose another name, or another place.")
    # So that a name such as `json` or `torch` shadows and replaces no other package.
    values = {"name": name, "module": f"{name.lower().replace('-', '_')}_harness_plugin"}
    for place, template in TEMPLATE_OF.items():
        text = files(__package__).joinpath("templates", f"{template}.template").read_text("utf-8")
        path = folder / Template(place).substitute(values)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(Template(text).substitute(values), "utf-8")
    print(f"Wrote the plugin to {name}/. To try it:")
    print(f"  {shlex.quote(sys.executable)} -m pip install -e ./{name}")
    print(f"  harness run --task {name} --model smollm2-135m")
