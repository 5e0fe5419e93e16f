import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import harness
from support import REPOSITORY, missing, plugin
from support.servers import closed_port

SHARED = REPOSITORY.parent / "shared"
DATA = Path(os.environ.get("HARNESS_DATA") or SHARED / "data").resolve()

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """Each test starts as a new user, in an empty folder and with no data to download."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HARNESS_DATA_MIRROR", closed_port())
    monkeypatch.delenv("HARNESS_RESULTS", raising=False)
    monkeypatch.delenv("HARNESS_DATA", raising=False)


@pytest.fixture
def data(monkeypatch):
    if not (DATA / "germeval").is_dir():
        missing("Set HARNESS_DATA to a folder that holds umanlp/SpkAtt-2023 as 'germeval'.")
    monkeypatch.setenv("HARNESS_DATA", str(DATA))
    return DATA


@pytest.fixture
def cases(data):
    if not (SHARED / "cases").is_dir():
        missing("The predictions with known scores are not in ../shared/cases.")
    return SHARED / "cases"


@pytest.fixture
def toys():
    """The tasks and backends of support/plugin.py."""
    plugin.asked.clear()
    harness.plugins().register(plugin)
    yield plugin
    harness.plugins().unregister(plugin)
