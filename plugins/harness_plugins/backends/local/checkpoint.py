"""Finding and fingerprinting a model's files, without downloading its weights."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub.utils.tqdm import disable_progress_bars

from harness import UserError
from harness.util import digest, user_path
from harness_plugins.backends.local.files import file_digest, hub_errors

SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.spm"]
WEIGHTS = ["*.safetensors", "*model*.bin"]


@dataclass(frozen=True)
class Checkpoint:
    """A model or adapter, in a local folder or at a commit on the hub."""

    name: str
    """A hub id or a folder, as `from_pretrained` takes it."""
    folder: Path
    """Holds the configuration and the tokenizer, and perhaps not yet the weights."""
    commit: str | None
    fingerprint: str

    def has(self, *files: str) -> bool:
        return any((self.folder / file).is_file() for file in files)

    def has_weights(self) -> bool:
        return any(any(self.folder.glob(pattern)) for pattern in WEIGHTS)

    def fetch(self, *files: str) -> None:
        """Make sure that one of `files` is in the folder."""
        if self.commit is not None and not self.has(*files):
            _fetch(self.name, self.commit, list(files))
        if not self.has(*files):
            raise UserError(f"{self.name} has no {files[0]}.")

    def check_unchanged(self) -> None:
        """Refuse files that changed since they were fingerprinted, as under a training job."""
        if self.commit is None and _folder_digest(self.folder) != self.fingerprint:
            raise UserError(f"The files in {self.name} changed during the run. Start it again.")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn any exception into a `UserError`. Damaged files raise many kinds."""
        try:
            yield
        except UserError:
            raise
        except Exception as error:
            raise UserError(f"{self.name} cannot be loaded: {str(error)[:400]}") from error


def locate(target: str, revision: str | None = None) -> Checkpoint:
    """Resolve a folder or a hub id. Of a hub model, only the small files are downloaded."""
    folder = user_path(target)
    if folder.is_dir():
        if revision is not None:
            raise UserError(f"{target} is a folder, and only a hub model has revisions.")
        return Checkpoint(str(folder), folder, None, _folder_digest(folder))
    if target.lower().endswith(".gguf"):
        file = target.removeprefix("gguf:")
        raise UserError(f"{file} is a GGUF file. Did you mean 'gguf:{file}'?")
    if folder.exists() or not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", target):
        raise UserError(f"{target} is neither a folder nor a hub id such as owner/name.")
    with disable_progress_bars():
        folder = _fetch(target, revision, SMALL_FILES)
    return Checkpoint(target, folder, folder.name, folder.name)


def _fetch(repository: str, revision: str | None, patterns: list[str]) -> Path:
    """Download the matching files. Without a network, the copy in the hub's cache is used."""
    with hub_errors(repository, revision):
        return Path(
            hub.snapshot_download(
                repository, revision=revision, allow_patterns=patterns, ignore_patterns="*/*"
            )
        )


def _folder_digest(folder: Path) -> str:
    files = (path for pattern in (*SMALL_FILES, *WEIGHTS) for path in folder.glob(pattern))
    return digest({path.name: file_digest(path) for path in files})
