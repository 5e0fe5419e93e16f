"""Where things are kept. The environment is read at each call, so a notebook can change it."""

import os
from pathlib import Path

import platformdirs


def results_folder() -> Path:
    return _named_by("HARNESS_RESULTS") or Path("results")


def cache_folder() -> Path:
    """The folder for replies, downloads and all else that can be made again.

    It is `HARNESS_CACHE`, or else `vernacular-harness` in the system's cache folder.
    """
    return _named_by("HARNESS_CACHE") or platformdirs.user_cache_path("vernacular-harness")


def data_folder() -> Path | None:
    return _named_by("HARNESS_DATA")


def user_path(typed: str | os.PathLike[str]) -> Path:
    """A path that a user typed, with `~` expanded.

    Unlike `Path.expanduser`, it does not raise for `~name` where there is no such user.
    """
    return Path(os.path.expanduser(typed))  # noqa: PTH111


def _named_by(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return user_path(value) if value else None


def reference_folder() -> Path:
    """The runs that ship with the project. A wheel has them inside the package."""
    package = Path(__file__).parents[1]
    packaged = package / "reference"
    shipped = packaged if packaged.is_dir() else package.parents[1] / "results" / "reference"
    return _named_by("HARNESS_REFERENCE") or shipped
