import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
HARNESS = [str(Path(sys.executable).with_name("harness"))]


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def needs(module, extra):
    if not find_spec(module):
        reason = f"This test needs the extra {extra}: pip install '.[{extra}]'."
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason, allow_module_level=True)


def cli(*arguments, **environment):
    """Run the installed command."""
    return subprocess.run(
        [*HARNESS, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | environment,
        timeout=600,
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
    return {"PYTHONPATH": os.pathsep.join([str(folder), str(REPOSITORY / "tests")])}
