import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import harness
from harness.cli import OBJECTS_BETWEEN_COLLECTIONS
from support import REPOSITORY, missing, plugin
from support.servers import closed_port

SHARED = REPOSITORY.parent / "shared"
DATA = Path(os.environ.get("HARNESS_DATA") or SHARED / "data").resolve()
DATA_SETS = (
    "casino", "fredsum", "germeval", "goemotions", "healthver", "ntrex", "ud_parisstories",
    "ud_rhapsodie", "xed",
)  # fmt: skip

collect_ignore = ["released/0.1.0"]

gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
# Else datasets announces even a local file to a server.
os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"
# The workers run side by side, and tiny models gain nothing from more threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_xdist_auto_num_workers(config):
    """Single files and tests run without workers, which take seconds to start."""
    if all(".py" in argument for argument in config.args):
        return 0
    # Many tests wait for a server or a process, so one more than the cores keeps them all busy.
    return int(os.environ.get("PYTEST_XDIST_AUTO_NUM_WORKERS") or min(os.cpu_count() + 1, 8))


def pytest_collection_modifyitems(items):
    """Files with slow tests go first, so that no worker is left alone with one at the end."""
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: (item.path.name != "test_lint.py", item.path not in slow))


def pytest_collection_finish():
    # Each model that is unloaded runs a collection, which would search all the libraries' objects.
    gc.freeze()


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """Each test starts as a new user, in an empty folder and with no data to download."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HARNESS_REFERENCE", str(tmp_path / "reference"))
    monkeypatch.setenv("HARNESS_DATA_MIRROR", closed_port())
    for variable in ("HARNESS_RESULTS", "HARNESS_DATA", "HARNESS_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.delenv(variable, raising=False)


@pytest.fixture
def data(monkeypatch):
    for name in DATA_SETS:
        if not (DATA / name).is_dir():
            missing(f"HARNESS_DATA must hold {name}: see docs/reference/command-line.md.")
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


@pytest.fixture(scope="session")
def tiny_bertscore(tmp_path_factory):
    """Settings that spare a test the real BERT."""
    from support import tiny

    return tiny.save_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def smollm2_gguf(tmp_path_factory):
    from support import backends, gguf_files

    path = tmp_path_factory.mktemp("gguf") / "smollm2.gguf"
    yield gguf_files.convert(backends.folder_of("smollm2-135m"), path, splitting="smollm")
    path.unlink()


@pytest.fixture(scope="session")
def _stand_in_catalogue(tmp_path_factory):
    from support import samples

    return samples.save_stand_ins(tmp_path_factory.mktemp("stand_ins"))


@pytest.fixture
def stand_ins(_stand_in_catalogue, monkeypatch):
    """What a reader of the docs has, with tiny models under the names that the samples use."""
    Path("models.toml").write_text(_stand_in_catalogue, "utf-8")
    monkeypatch.delenv("HARNESS_REFERENCE")
