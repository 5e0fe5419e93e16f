import hashlib
import logging
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from pydantic import ValidationError

import harness
from harness import UserError
from harness.data import GitHubFile, download, remote_source
from support import refusal
from support.servers import COMMIT, hub_with, serving, using_hub_at

TABLE = b"frage,antwort\nwien,WIEN\nbern,Basel\n"
SHA256 = hashlib.sha256(TABLE).hexdigest()
GITHUB = {"github": "owner/repo", "commit": COMMIT, "file": "de/größe 1.csv"}
HUB = {"huggingface": "owner/set", "revision": COMMIT, "file": "test.csv"}
TASK = 'prompt = "{frage}"\ntarget = "antwort"\n'


@pytest.fixture
def server(monkeypatch):
    """Answers every path with its `reply`, and stands in for GitHub."""

    def answer(_):
        return answer.reply

    answer.reply = 200, {}, TABLE
    with serving(answer) as (answer.address, answer.asked):
        monkeypatch.setenv("HARNESS_DATA_MIRROR", answer.address)
        yield answer


@pytest.fixture
def hub(tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set/test.csv").write_bytes(TABLE)
    with (
        serving(hub_with("owner/set", tmp_path / "set")) as (address, asked),
        using_hub_at(address),
    ):
        yield asked


def cached_files():
    return [p for p in Path("cache/data").rglob("*") if p.is_file() and p.suffix != ".lock"]


def test_one_file_of_a_commit_is_downloaded_once_and_quietly(server, capfd):
    source = remote_source(GITHUB)
    with ThreadPoolExecutor(4) as pool:
        paths = set(pool.map(lambda _: source.path(), range(4)))
    assert [path.read_bytes() for path in paths] == [TABLE]
    assert server.asked == [f"/owner/repo/raw/{COMMIT}/de/gr%C3%B6%C3%9Fe%201.csv"]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((200, {"Content-Length": 99}, TABLE), "peer closed connection"),
        ((200, {}, b"<html>Please log in</html>"), f"digest is not {SHA256}"),
        ((200, {}, TABLE * 9), "larger than"),
        ((404, {}, b""), "status 404"),
    ],
)
def test_a_bad_download_leaves_nothing_and_the_next_one_works(server, monkeypatch, reply, cause):
    monkeypatch.setattr(download, "MAX_BYTES", 100)
    url = server.address.replace("//", "//me:geheim@") + "/test.csv?key=geheim"
    source = remote_source({"url": url, "sha256": SHA256.upper()})
    server.reply = reply
    with pytest.raises(UserError, match=f"^Could not download test.csv from .*{cause}") as raised:
        source.path()
    assert "geheim" not in str(raised.value)
    assert cached_files() == []
    server.reply = 200, {}, TABLE
    assert source.path().read_bytes() == TABLE


def test_a_file_altered_in_the_cache_is_fetched_again(server):
    source = GitHubFile(**GITHUB, sha256=SHA256)
    source.path().write_text("altered")
    assert source.path().read_bytes() == TABLE


def test_harness_data_stands_in_only_for_a_source_that_names_its_folder(server, monkeypatch):
    monkeypatch.setenv("HARNESS_DATA", "mine")
    Path("mine/toy").mkdir(parents=True)
    assert GitHubFile(**GITHUB, folder="toy").path() == Path("mine/toy", GITHUB["file"])
    assert server.asked == []
    assert GitHubFile(**GITHUB).path().read_bytes() == TABLE


def test_emotion_downloads_only_the_split_that_it_reads(data, server, monkeypatch, toys):
    monkeypatch.delenv("HARNESS_DATA")
    server.reply = 200, {}, (data / "goemotions/data/ekman/dev.tsv").read_bytes()
    harness.run("emotion", "always:joy", split="dev", limit=1, settings={"calibrate": False})
    assert [path.rpartition("/")[2] for path in server.asked] == ["dev.tsv"]


def test_what_the_first_release_downloaded_is_used(data, server, monkeypatch, toys):
    monkeypatch.delenv("HARNESS_DATA")
    kept = Path("cache/data/healthver-b20ac99ceed6/data")
    kept.mkdir(parents=True)
    for file in (data / "healthver/data").iterdir():
        (kept / file.name).write_bytes(file.read_bytes())
    assert harness.run("healthver", "always:refuted", limit=1).benchmark == "25f1e34c0e2e"
    assert server.asked == []


def test_a_file_of_the_hub_is_downloaded_once(hub):
    assert remote_source(HUB).path().read_bytes() == TABLE
    assert f"/datasets/owner/set/resolve/{COMMIT}/test.csv" in hub
    hub.clear()
    assert remote_source(HUB).path().read_bytes() == TABLE
    assert hub == []


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"huggingface": "owner/other"}, "missing, private or gated"), ({"file": "x.csv"}, "no such")],
)
def test_what_the_hub_lacks_is_named(hub, changes, cause):
    with pytest.raises(UserError, match=cause):
        remote_source(HUB | changes).path()


def test_a_hub_that_is_down_gets_one_line(server, monkeypatch, caplog):
    server.reply = 503, {}, b""
    monkeypatch.setattr("time.sleep", lambda _: None)
    monkeypatch.setattr(logging.getLogger("huggingface_hub"), "propagate", True)
    with using_hub_at(server.address), pytest.raises(UserError, match=r"^[^\n]*503[^\n]*$"):
        remote_source(HUB).path()
    assert caplog.messages == []


def test_a_task_file_is_one_benchmark_from_any_source(server, hub, toys):
    Path("test.csv").write_bytes(TABLE)
    runs = []
    for data in (
        'data = "test.csv"',
        f'data = {{ url = "{server.address}/test.csv", sha256 = "{SHA256}" }}',
        f'data.test = {{ url = "{server.address}/get?id=1", sha256 = "{SHA256}", file = "a.csv" }}',
        f'source = {{ github = "owner/repo", commit = "{COMMIT}" }}\ndata.test.file = "a/b.csv"',
        'data.test = { huggingface = "owner/set", revision = "main", file = "test.csv" }',
    ):
        Path("task.toml").write_text(TASK + data)
        runs.append(harness.run("task.toml", "upper:a"))
    assert len({run.benchmark for run in runs}) == 1
    assert runs[-1].metrics["exact_match"].value == 0.5
    assert len(server.asked) == 3


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ('data = "https://127.0.0.1/a.csv"', "data.test: A URL needs its digest"),
        ('data.test.url = "https://127.0.0.1/a.csv"', "data.test: sha256: Field required"),
        ('data.test.file = "a.csv"', "exactly one of url, github and huggingface"),
        ('data.test = { gihtub = "a/b" }', "Did you mean 'github'"),
        ('data = { github = "a/b", commit = "main", file = "a.csv" }', "full hash of 40 digits"),
        ('source.github = "a/b"\ndata = "a.csv"', "No split uses it"),
        ("data.test = 3", "must be a file's path"),
        ("", "Name a file for each split"),
    ],
)
def test_a_mistake_in_a_source_is_one_line(data, message):
    Path("task.toml").write_text(TASK + data)
    assert message in refusal("run", "--task", "task.toml", "--model", "gpt2")


@pytest.mark.parametrize("path", ["../x", "a/../../x", "/x", "..\\x", "C:x", "a//x", ".. /x", ""])
@pytest.mark.parametrize(
    ("keys", "key"),
    [
        *((GITHUB, key) for key in ("file", "folder", "github", "commit")),
        *((HUB, key) for key in HUB),
        *(({"url": "http://127.0.0.1/a", "sha256": SHA256}, k) for k in ("file", "sha256", "url")),
    ],
)
def test_no_key_leads_out_of_the_cache(keys, key, path):
    with pytest.raises(ValidationError, match=key):
        remote_source(keys | {key: path})


@pytest.mark.slow
def test_listing_the_tasks_imports_no_downloader_and_no_task():
    code = "import harness, sys; harness.list('tasks'); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "harness_tasks.catalogue" in imported
    assert not {"pooch", "huggingface_hub", "httpx2", "harness_tasks.kinds"} & set(imported)
