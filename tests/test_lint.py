"""Lint, types and import rules. As tests, they run beside the others and not before them."""

import subprocess
import sys
from pathlib import Path

import pytest

from support import REPOSITORY


@pytest.mark.slow
@pytest.mark.parametrize("command", ["mypy", "ruff check", "ruff format --check", "lint-imports"])
def test_it_finds_nothing(command):
    program, *arguments = command.split()
    done = subprocess.run(
        [Path(sys.executable).with_name(program), *arguments],
        cwd=REPOSITORY,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout + done.stderr
