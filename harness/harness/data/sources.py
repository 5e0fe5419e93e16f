"""Where data comes from: the disk, a URL, a commit on GitHub or a data set on Hugging Face."""

import hashlib
import os
import re
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Annotated
from urllib.parse import quote, unquote, urlsplit

from filelock import FileLock
from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, model_validator

from harness.data import download
from harness.util.errors import UserError, unknown
from harness.util.hashing import Json, digest
from harness.util.paths import cache_folder, data_folder
from harness.util.secrets import redacted


def _written_as(pattern: str, expected: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"{redacted(text)!r} is not {expected}")
        return text

    return AfterValidator(check)


# All of these become parts of paths in the cache, and a task file may come from a stranger.
Lowered = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]
InnerPath = Annotated[str, _written_as(download.INNER_PATH, "a path such as data/test.csv")]
FolderName = Annotated[str, _written_as(r"\w[\w.-]*", "the name of one folder")]
Repository = Annotated[str, _written_as(r"(?a)\w[\w.-]*/\w[\w.-]*", "written as OWNER/NAME")]
Commit = Annotated[Lowered, _written_as("[0-9a-f]{40}", "a commit's full hash of 40 digits")]
Sha256 = Annotated[Lowered, _written_as("[0-9a-f]{64}", "a SHA-256 digest of 64 digits")]
Url = Annotated[str, _written_as(r"https?://\S+", "an http or https URL")]


class Source(BaseModel, ABC):
    """The place that some data comes from. Creating a source reads and downloads nothing."""

    # Validators are built on first use, since every command imports this module.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @abstractmethod
    def path(self) -> Path:
        """Return where the data is on this machine, and download it first if necessary.

        Raises `UserError` if the download fails.
        """


class LocalFile(Source):
    """A file that is already on this machine."""

    file: Path

    def path(self) -> Path:
        """Return the file's path."""
        return self.file


class _Download(Source):
    folder: FolderName | None = None
    """The folder in `HARNESS_DATA` that stands in for the download, if that variable is set."""
    file: InnerPath

    def path(self) -> Path:
        """Return the copy in `HARNESS_DATA`, or else the one in the cache."""
        if self.folder and (on_disk := data_folder()):
            if not (on_disk / self.folder).is_dir():
                raise UserError(
                    f"HARNESS_DATA is {on_disk}, which has no folder {self.folder!r}. "
                    "Correct it, unset it to download the data, or try --split sample."
                )
            return on_disk / self.folder / self.file
        try:
            return self._download()
        except download.DownloadError as error:
            other_ways = (
                " You can also set HARNESS_DATA to a folder that holds the data as "
                f"{self.folder!r}, or use --split sample."
            )
            raise UserError(
                f"Could not download {self.folder or self.file} {error}"
                + (other_ways if self.folder else "")
            ) from error

    @abstractmethod
    def _download(self) -> Path: ...


class UrlFile(_Download):
    """A file at a URL, which must have the given SHA-256 digest.

    `file` is the name under which it is saved, and by default the last part of the URL.
    """

    url: Url
    sha256: Sha256

    @model_validator(mode="before")
    @classmethod
    def _named_by_the_url(cls, keys: dict[str, Json]) -> dict[str, Json]:
        return {"file": PurePosixPath(unquote(urlsplit(str(keys.get("url"))).path)).name} | keys

    def _download(self) -> Path:
        with _in_the_cache(self.sha256[:16]) as folder:
            return download.fetch(self.url, self.sha256, folder / self.file)


class _OnGitHub(_Download):
    github: Repository
    commit: Commit

    @property
    def _repository_url(self) -> str:
        host = os.environ.get("HARNESS_DATA_MIRROR") or "https://github.com"
        return f"{host.rstrip('/')}/{self.github}"

    @property
    def _name_in_cache(self) -> str:
        return f"{self.folder or self.github.replace('/', '--')}-{self.commit[:12]}"


class GitHubFile(_OnGitHub):
    """One file of a GitHub repository at a commit. With `sha256`, it is checked at every use."""

    sha256: Sha256 | None = None

    def _download(self) -> Path:
        url = f"{self._repository_url}/raw/{self.commit}/{quote(self.file)}"
        with _in_the_cache(self._name_in_cache) as folder:
            return download.fetch(url, self.sha256, folder / self.file)


class GitHubFiles(_OnGitHub):
    """The files of a GitHub commit that match glob patterns, for data sets with hundreds of them.

    They are taken from the commit's archive, and `path` is the repository's top folder.
    """

    file: InnerPath = ""
    patterns: tuple[str, ...]
    digest: str
    """The `content_digest` of the files. The archive's own changes when GitHub packs it anew."""

    def content_digest(self, folder: Path) -> str:
        """Return a digest of the names and contents of the matching files in `folder`."""
        return digest(
            {
                path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
                for pattern in self.patterns
                for path in folder.glob(pattern)
            }
        )

    def _download(self) -> Path:
        with _in_the_cache(self._name_in_cache) as folder:
            if self.content_digest(folder) != self.digest:
                self._fetch_into(folder)
        return folder

    def _fetch_into(self, folder: Path) -> None:
        url = f"{self._repository_url}/archive/{self.commit}.tar.gz"
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            unpacked = Path(scratch, "unpacked")
            download.fetch_from_archive(url, self.patterns, unpacked)
            if self.content_digest(unpacked) != self.digest:
                raise download.DownloadError(url, "the files are not those of the pinned commit")
            shutil.rmtree(folder, ignore_errors=True)
            unpacked.replace(folder)


class HuggingFaceFile(_Download):
    """One file of a data set on the Hugging Face Hub, at a commit, tag or branch.

    It goes to the Hugging Face cache, and `HF_TOKEN`, `HF_ENDPOINT` and `HF_HUB_OFFLINE` apply.
    """

    huggingface: Repository
    revision: InnerPath

    def _download(self) -> Path:
        return download.fetch_from_hub(self.huggingface, self.revision, self.file)


_BY_KEY: dict[str, type[Source]] = {
    "url": UrlFile,
    "github": GitHubFile,
    "huggingface": HuggingFaceFile,
}


def remote_source(keys: Mapping[str, Json]) -> Source:
    """Return the source that a table describes, which has one of `url`, `github` and `huggingface`.

    Raises `UserError`, or pydantic's `ValidationError`, if the table has a mistake.
    """
    kinds = [kind for key, kind in _BY_KEY.items() if key in keys]
    fields = {key for kind in kinds or _BY_KEY.values() for key in kind.model_fields}
    if others := keys.keys() - fields:
        raise unknown("key", min(others), fields)
    if len(kinds) != 1:
        raise UserError("Give exactly one of url, github and huggingface.")
    return kinds[0].model_validate(dict(keys))


@contextmanager
def _in_the_cache(name: str) -> Iterator[Path]:
    """Yields a data set's folder. A second process waits here, and then finds the files."""
    folder = cache_folder() / "data" / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        yield folder
