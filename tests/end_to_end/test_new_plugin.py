import os
import subprocess
import sys
from pathlib import Path

import pytest

import harness
from harness_plugins.scaffold.command import new_plugin
from support import cli, json_lines


def test_a_new_plugin_installs_is_listed_and_passes_its_test(tmp_path):
    assert cli("new-plugin", "My-Task").returncode == 0
    install = ["pip", "install", "--no-index", "--no-build-isolation", "--target", "site"]
    subprocess.run([sys.executable, "-m", *install, "./My-Task"], check=True)
    installed = {"PYTHONPATH": str(tmp_path / "site")}
    assert "My-Task" in [row["name"] for row in json_lines("list", "tasks", **installed)]
    tested = subprocess.run(
        [sys.executable, "-m", "pytest", "My-Task"], env=os.environ | installed, capture_output=True
    )
    assert b"1 passed" in tested.stdout


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("../up", "cannot be a plugin's name"),
        ('a"b', "cannot be a plugin's name"),
        ("größe", "cannot be a plugin's name"),
        ("perplexity", "already is a task"),
        ("mine", "already exists"),
    ],
)
def test_nothing_is_written_for_a_bad_name(name, expected):
    Path("mine").mkdir()
    Path("mine/pyproject.toml").write_text("mine")
    with pytest.raises(harness.UserError, match=expected):
        new_plugin(name)
    assert [file.read_text() for file in Path().rglob("*.*")] == ["mine"]
