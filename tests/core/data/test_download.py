import io
import tarfile

import pytest

import harness
from harness import UserError
from harness.data import GitHubFiles
from support import refusal
from support.servers import COMMIT, serving

FILES = {"data/a.json": "[1]", "data/b.json": "[2]"}


def archive(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(f"repo-abc/{name}")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


WHOLE = archive(FILES)


@pytest.fixture
def data_set(tmp_path):
    (tmp_path / "original/data").mkdir(parents=True)
    for name, text in FILES.items():
        (tmp_path / "original" / name).write_text(text)
    draft = GitHubFiles(
        github="owner/repo", commit=COMMIT, folder="toy", patterns=["*/*.json"], digest=""
    )
    return draft.model_copy(update={"digest": draft.content_digest(tmp_path / "original")})


@pytest.fixture
def mirror(monkeypatch):
    """Serves whatever is put in its `reply`, behind a redirect as GitHub does."""

    def answer(path):
        return answer.reply if path == "/packed" else (302, {"Location": "/packed"}, b"")

    answer.reply = 200, {}, WHOLE
    with serving(answer) as (address, answer.asked):
        monkeypatch.setenv("HARNESS_DATA_MIRROR", address)
        yield answer


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*.*")}


def test_the_pinned_commit_is_downloaded_once(data_set, mirror):
    assert files_in(data_set.path()) == files_in(data_set.path()) == FILES
    assert mirror.asked == [f"/owner/repo/archive/{COMMIT}.tar.gz", "/packed"]


def test_only_the_wanted_files_are_unpacked(data_set, mirror, tmp_path):
    mirror.reply = (
        200,
        {},
        archive(FILES | {"README.md": "x", "../out.json": "x", "a/b/c.json": "x"}),
    )
    assert files_in(data_set.path()) == FILES
    assert not list(tmp_path.rglob("out.json"))


@pytest.mark.parametrize(
    "reply",
    [
        pytest.param((200, {"Content-Length": len(WHOLE)}, WHOLE[:60]), id="connection cut"),
        pytest.param((200, {}, WHOLE[:60]), id="archive cut"),
        pytest.param((200, {}, archive(FILES | {"data/b.json": "[3]"})), id="file altered"),
        pytest.param((200, {}, archive({"data/a.json": "[1]"})), id="file missing"),
        pytest.param((200, {}, archive(FILES | {"data/c.json": "[3]"})), id="file added"),
        pytest.param((200, {}, b"<html>Please log in</html>"), id="captive portal"),
        pytest.param((404, {}, b""), id="gone"),
    ],
)
def test_a_bad_download_leaves_nothing_and_the_next_one_works(data_set, mirror, tmp_path, reply):
    mirror.reply = reply
    with pytest.raises(UserError, match=r"Could not download toy.*HARNESS_DATA"):
        data_set.path()
    assert [path.suffix for path in (tmp_path / "cache/data").iterdir()] in ([], [".lock"])
    mirror.reply = 200, {}, WHOLE
    assert files_in(data_set.path()) == FILES


def test_a_file_altered_in_the_cache_is_fetched_again(data_set, mirror):
    (data_set.path() / "data/a.json").write_text("[0]")
    assert files_in(data_set.path()) == FILES


def test_harness_data_skips_the_download(data_set, mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_DATA", str(tmp_path))
    with pytest.raises(UserError, match="has no folder 'toy'"):
        data_set.path()
    (tmp_path / "toy").mkdir()
    assert (data_set.path(), mirror.asked) == (tmp_path / "toy", [])


@pytest.mark.slow
def test_germeval_from_a_download_is_the_same_run_as_from_disk(data, mirror, monkeypatch):
    from_disk = harness.run("germeval_cues", "lexicon")
    monkeypatch.delenv("HARNESS_DATA")
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as tar:
        tar.add(data / "germeval", "SpkAtt-2023-19be811")
    mirror.reply = 200, {}, packed.getvalue()
    assert harness.run("germeval_cues", "lexicon") == from_disk
    assert len(mirror.asked) == 2


def test_without_a_network_the_error_names_both_ways_out():
    line = refusal("run", "--task", "germeval_full", "--model", "lexicon")
    assert "HARNESS_DATA" in line
    assert "--split sample" in line
