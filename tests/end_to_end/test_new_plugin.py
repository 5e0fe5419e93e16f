from pathlib import Path

import pytest

import harness
from harness_plugins.scaffold.command import new_plugin
from support import check_new_plugin, cli


@pytest.mark.slow
def test_a_new_plugin_installs_is_listed_and_passes_its_test():
    assert cli("new-plugin", "My-Task").returncode == 0
    check_new_plugin("My-Task")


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
