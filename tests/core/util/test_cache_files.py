from pathlib import Path

import pytest

from harness import UserError
from harness.util import read_cached, write_cached
from harness_plugins.backends.local import files

NOTE = Path("cache/values/key")


def test_a_value_comes_back_unless_any_byte_has_changed():
    assert read_cached(NOTE) is None
    write_cached(NOTE, {"é": [0.25, None]})
    assert read_cached(NOTE) == {"é": [0.25, None]}
    whole = NOTE.read_bytes()
    for at in range(len(whole)):
        flipped = (bytes([whole[at] ^ bit]) for bit in (1, 128))
        for damaged in (whole[:at], *(whole[:at] + byte + whole[at + 1 :] for byte in flipped)):
            NOTE.write_bytes(damaged)
            assert read_cached(NOTE) is None


def test_a_cache_that_cannot_be_written_is_one_line():
    Path("cache").write_text("a file")
    assert read_cached(NOTE) is None
    with pytest.raises(UserError, match=r"^The cache .* cannot be written: .*HARNESS_CACHE"):
        write_cached(NOTE, 1)


def test_a_model_file_is_read_again_if_its_kept_digest_is_emptied(monkeypatch):
    monkeypatch.setattr(files, "WORTH_REMEMBERING_BYTES", 0)
    Path("weights").write_text("1")
    first = files.file_digest(Path("weights"))
    [note] = Path("cache/digests-v2").iterdir()
    note.write_text("")
    assert files.file_digest(Path("weights")) == read_cached(note) == first
