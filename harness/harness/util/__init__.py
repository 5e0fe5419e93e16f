"""Plumbing that plugins share with the core: errors, folders, files, digests and progress bars."""

from harness.util.cache_files import read_cached, write_cached
from harness.util.distributed import is_main_process, process_count
from harness.util.errors import UserError, at, first_problem, not_installed, some_of, unknown
from harness.util.files import write_atomically, write_new
from harness.util.hashing import Json, digest
from harness.util.paths import cache_folder, user_path
from harness.util.progress_bars import Advance, progress
from harness.util.secrets import redacted
from harness.util.spreadsheets import as_csv

__all__ = [
    "Advance",
    "Json",
    "UserError",
    "as_csv",
    "at",
    "cache_folder",
    "digest",
    "first_problem",
    "is_main_process",
    "not_installed",
    "process_count",
    "progress",
    "read_cached",
    "redacted",
    "some_of",
    "unknown",
    "user_path",
    "write_atomically",
    "write_cached",
    "write_new",
]
