"""Downloads, by pooch and huggingface_hub. Both are slow to import, and most commands need none."""

import logging
import re
import tarfile
import zlib
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from harness.util.progress_bars import progress
from harness.util.secrets import redacted

MAX_BYTES = 2_000_000_000
_PART = r"(?![. ]+(?:/|$))[^/\\:\x00-\x1f]+"
INNER_PATH = rf"{_PART}(?:/{_PART})*"
"""Matches a relative path that cannot lead out of its folder, on any operating system."""


class DownloadError(Exception):
    """Its text goes on from "Could not download NAME"."""

    def __init__(self, origin: str, cause: object, advice: str | None = None) -> None:
        said = str(cause).strip().partition("\n")[0].rstrip(".")
        super().__init__(f"from {redacted(origin)} ({redacted(said)}). {advice or 'Try again.'}")


def fetch(url: str, sha256: str | None, target: Path) -> Path:
    """Download a file unless it is there with that digest. It appears whole or not at all."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(url, sha256, target.name, target.parent, downloader=_stream)
    except ValueError as error:
        advice = "The file has changed, or something else was sent in its place."
        raise DownloadError(url, f"its SHA-256 digest is not {sha256}", advice) from error
    return target


def fetch_from_archive(url: str, patterns: Collection[str], folder: Path) -> None:
    """Unpack the files that match, below the archive's top folder. The archive stays beside them.

    `pooch.Untar` is not used, since on Python 3.11 it lets an archive write anywhere.
    """
    archive, size = fetch(url, None, folder.with_suffix(".tar.gz")), 0
    try:
        with tarfile.open(archive, "r|gz") as tar:
            for member in tar:
                _check_size(url, size := size + member.size)
                name = member.name.partition("/")[2]
                wanted = any(PurePosixPath("/", name).match(f"/{glob}") for glob in patterns)
                is_safe = member.isfile() and re.fullmatch(INNER_PATH, name)
                if wanted and is_safe and (content := tar.extractfile(member)):
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_bytes(content.read())
    except (tarfile.TarError, zlib.error, EOFError) as error:
        raise DownloadError(url, error) from error


def fetch_from_hub(repository: str, revision: str, file: str) -> Path:
    """Download a file of a data set into the Hugging Face cache, unless it is there."""
    from huggingface_hub import errors, hf_hub_download

    from harness.util.network import advice_on

    origin = f"the Hugging Face data set {repository}"
    # Each retry would print two lines of warnings before our one.
    log = logging.getLogger("huggingface_hub")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        return Path(hf_hub_download(repository, file, repo_type="dataset", revision=revision))
    except errors.RepositoryNotFoundError as error:
        advice = "Check its name. If you need access, run `hf auth login` or set HF_TOKEN."
        raise DownloadError(origin, "it is missing, private or gated", advice) from error
    except (errors.RevisionNotFoundError, errors.RemoteEntryNotFoundError) as error:
        cause = f"it has no such file at the revision {revision}"
        raise DownloadError(origin, cause, "Check both.") from error
    except Exception as error:
        reason = error.__cause__ or error
        raise DownloadError(origin, reason, advice_on(reason)) from error
    finally:
        log.setLevel(level)


def _stream(url: str, output_file: str, _pooch: object) -> None:
    """A downloader for pooch. Its own uses requests, which ignores the system's certificates."""
    import httpx2

    from harness.util.network import advice_on, open_client

    try:
        with (
            open_client(httpx2.Client, follow_redirects=True, timeout=30) as client,
            client.stream("GET", url) as response,
            Path(output_file).open("wb") as file,
            progress(f"{PurePosixPath(response.url.path).name} (bytes)", None) as advance,
        ):
            if not response.is_success:
                advice = "Check the address." if response.status_code == 404 else None
                raise DownloadError(url, f"status {response.status_code}", advice)
            for chunk in response.iter_bytes():
                advance(file.write(chunk))
                _check_size(url, file.tell())
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        raise DownloadError(url, error, advice_on(error)) from error


def _check_size(url: str, size: int) -> None:
    if size > MAX_BYTES:
        raise DownloadError(url, f"it is larger than {MAX_BYTES // 10**9} GB", "Use a part of it.")
