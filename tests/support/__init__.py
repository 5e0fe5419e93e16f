import io
import json
import logging
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from importlib.util import find_spec
from pathlib import Path

import pytest

from harness.cli import main
from harness.cli.commands import app

REPOSITORY = Path(__file__).parents[2]
HARNESS = [str(Path(sys.executable).with_name("harness"))]


def missing(reason):
    """Skip the test or the module. In CI, which has everything, fail instead."""
    __tracebackhide__ = True
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def needs(module, extra):
    __tracebackhide__ = True
    if not find_spec(module):
        compiler = ", which is built with a C++ compiler" if extra == "gguf" else ""
        missing(f"This test needs the extra {extra}{compiler}: pip install '.[{extra}]'.")


def cli(*arguments, new_process=False, **environment):
    """Run the command, and return its exit status and what it printed.

    It runs in this process, which is much quicker, unless `environment` has variables other than
    the harness's own: Python and the libraries read theirs only when they start.
    """
    command = [*HARNESS, *map(str, arguments)]
    if new_process or not all(name.startswith("HARNESS_") for name in environment):
        env = os.environ | environment
        return subprocess.run(command, capture_output=True, encoding="utf-8", env=env, timeout=600)
    with (
        pytest.MonkeyPatch.context() as patch,
        redirect_stdout(io.StringIO()) as stdout,
        redirect_stderr(io.StringIO()) as stderr,
    ):
        for name, value in environment.items():
            patch.setenv(name, str(value))
        patch.setattr(sys, "argv", command)
        # What `main` changes for good is put back.
        patch.setattr(app, "registered_commands", list(app.registered_commands))
        patch.setattr(logging.getLogger("harness"), "handlers", [])
        patch.setattr(logging.getLogger("harness"), "propagate", False)
        with pytest.raises(SystemExit) as ended:
            main()
    return subprocess.CompletedProcess(
        command, ended.value.code, stdout.getvalue(), stderr.getvalue()
    )


def json_lines(*arguments, **environment):
    done = cli(*arguments, "--json", **environment)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def refusal(*arguments, **environment):
    """The one line with which the command refuses, having stored nothing."""
    before = set(Path("results/runs").glob("*"))
    done = cli(*arguments, **environment)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert set(Path("results/runs").glob("*")) == before
    [line] = done.stderr.splitlines()
    return line


def install_plugin(folder, module):
    """Make `module` an installed plugin for commands that get the returned environment."""
    info = folder / f"{module.replace('.', '_')}-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[harness]\nplugin = {module}\n")
    return importing_from(folder, REPOSITORY / "tests")


def importing_from(*folders):
    """The environment of a process that also imports from these folders."""
    inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    return {"PYTHONPATH": os.pathsep.join(filter(None, [*map(str, folders), *inherited]))}


def run_python(*arguments, **environment):
    """Run Python in a new process, which must succeed, and return what it printed."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | environment,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_new_plugin(folder):
    """Install a plugin that `new-plugin` made, find its task listed, and pass its own test."""
    run_python(
        "-m", "pip", "install", "--no-index", "--no-build-isolation", "--target=site", f"./{folder}"
    )
    installed = importing_from(Path("site").resolve())
    assert folder in [row["name"] for row in json_lines("list", "tasks", **installed)]
    assert "1 passed" in run_python("-m", "pytest", folder, **installed)
