"""Public data sets: downloaded once from a pinned commit, and checked by their content."""

import hashlib
import os
import shutil
import tarfile
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from filelock import FileLock

from harness.util.errors import UserError
from harness.util.hashing import digest
from harness.util.paths import cache_folder, data_folder
from harness.util.progress_bars import progress
from harness.util.secrets import redacted

MAX_BYTES = 2_000_000_000


@dataclass(frozen=True)
class DataSet:
    name: str
    repository: str
    """`owner/name` on GitHub."""
    commit: str
    files: tuple[str, ...]
    """Glob patterns for the files that we use."""
    digest: str
    """`content_digest` of those files. An archive's own bytes change when GitHub packs it anew."""

    def folder(self) -> Path:
        """Where the files are, under their paths in the repository."""
        if (on_disk := data_folder()) is not None:
            folder = on_disk / self.name
            if not folder.is_dir():
                raise UserError(
                    f"HARNESS_DATA is {on_disk}, which has no folder {self.name!r}. "
                    "Correct it, unset it to download the data, or try --split sample."
                )
            return folder
        folder = cache_folder() / "data" / f"{self.name}-{self.commit[:12]}"
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if self.content_digest(folder) != self.digest:
                self._fetch(folder)
        return folder

    def content_digest(self, folder: Path) -> str:
        return digest(
            {
                path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
                for pattern in self.files
                for path in folder.glob(pattern)
            }
        )

    def _fetch(self, folder: Path) -> None:
        import httpx2  # Slow to import, and needed once.

        from harness.util.network import advice_on, open_client

        host = os.environ.get("HARNESS_DATA_MIRROR") or "https://github.com"
        url = f"{host.rstrip('/')}/{self.repository}/archive/{self.commit}.tar.gz"
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            archive, unpacked = Path(scratch, "archive"), Path(scratch, "unpacked")
            try:
                with (
                    open_client(httpx2.Client, follow_redirects=True, timeout=30) as client,
                    client.stream("GET", url) as response,
                    archive.open("wb") as file,
                    progress(f"{self.name} (bytes)", None) as advance,
                ):
                    if not response.is_success:
                        raise ValueError(f"status {response.status_code}")
                    for chunk in response.iter_bytes():
                        advance(file.write(chunk))
                        _check_size(file.tell())
                self._unpack(archive, unpacked)
                if self.content_digest(unpacked) != self.digest:
                    raise ValueError("the files differ from those of the pinned commit")
            except (
                httpx2.HTTPError,
                httpx2.InvalidURL,
                tarfile.TarError,
                zlib.error,
                EOFError,
                ValueError,
            ) as error:
                advice = advice_on(error) or "Try again."
                raise UserError(
                    f"Could not download {self.name} from {redacted(url)} ({error}). {advice} "
                    "You can also set HARNESS_DATA to a folder that holds the repository as "
                    f"{self.name!r}, or use --split sample."
                ) from error
            shutil.rmtree(folder, ignore_errors=True)
            unpacked.replace(folder)

    def _unpack(self, archive: Path, folder: Path) -> None:
        size = 0
        with tarfile.open(archive, "r|gz") as tar:
            for member in tar:
                _check_size(size := size + member.size)
                parts = PurePosixPath(member.name).parts[1:]
                wanted = any(PurePosixPath("/", *parts).match(f"/{glob}") for glob in self.files)
                path = folder.joinpath(*parts)
                inside = path.resolve().is_relative_to(folder.resolve())
                if wanted and inside and member.isfile() and (source := tar.extractfile(member)):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(source.read())


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES // 10**9} GB")
