"""Finding a model's files, and what they really are, without fetching its weights."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub import errors
from huggingface_hub.utils.tqdm import disable_progress_bars

from harness import UserError, cache_folder, digest, user_path

SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.spm"]
WEIGHTS = ["*.safetensors", "*model*.bin"]
WORTH_REMEMBERING_BYTES = 50_000_000


@dataclass(frozen=True)
class Checkpoint:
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
        """Weights load long after they were fingerprinted, and a training job may be writing."""
        if self.commit is None and _folder_digest(self.folder) != self.fingerprint:
            raise UserError(f"The files in {self.name} changed during the run. Start it again.")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Damaged files raise all kinds of exceptions, from several libraries."""
        try:
            yield
        except UserError:
            raise
        except Exception as error:
            raise UserError(f"{self.name} cannot be loaded: {str(error)[:400]}") from error


def locate(target: str, revision: str | None = None) -> Checkpoint:
    folder = user_path(target)
    if folder.is_dir():
        if revision is not None:
            raise UserError(f"{target} is a folder, and only a hub model has revisions.")
        return Checkpoint(str(folder), folder, None, _folder_digest(folder))
    if folder.exists() or not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", target):
        raise UserError(f"{target} is neither a folder nor a hub id such as owner/name.")
    with disable_progress_bars():
        folder = _fetch(target, revision, SMALL_FILES)
    return Checkpoint(target, folder, folder.name, folder.name)


def _fetch(repository: str, revision: str | None, patterns: list[str]) -> Path:
    """Without a network, this gives the copy in the hub's cache."""
    try:
        return Path(
            hub.snapshot_download(
                repository, revision=revision, allow_patterns=patterns, ignore_patterns="*/*"
            )
        )
    except errors.GatedRepoError as error:
        raise UserError(
            f"{repository} is gated. Ask for access at https://huggingface.co/{repository}, "
            "then run `hf auth login` or set HF_TOKEN."
        ) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise UserError(
            f"There is no folder or public hub model {repository}. Check the name; "
            "for a private model, run `hf auth login` or set HF_TOKEN."
        ) from error
    except errors.RevisionNotFoundError as error:
        raise UserError(f"{repository} has no revision {revision!r}.") from error
    except Exception as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        raise UserError(
            f"{repository} cannot be reached ({cause}). Check the network and HF_TOKEN, "
            "or copy the model to this machine and use --model hf:FOLDER."
        ) from error


def _folder_digest(folder: Path) -> str:
    files = (path for pattern in (*SMALL_FILES, *WEIGHTS) for path in folder.glob(pattern))
    return digest({path.name: _file_digest(path) for path in files})


def _file_digest(path: Path) -> str:
    """A large file is read again only after a write, which always moves its ctime."""
    state = path.stat()
    key = digest(
        str(path.resolve()), state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns
    )
    note = cache_folder() / "digests-v1" / key
    if note.exists():
        return note.read_text("ascii")
    with path.open("rb") as file:
        result = hashlib.file_digest(file, "sha256").hexdigest()
    if state.st_size > WORTH_REMEMBERING_BYTES:
        note.parent.mkdir(parents=True, exist_ok=True)
        draft = note.with_suffix(f".{os.getpid()}")
        draft.write_text(result, "ascii")
        draft.replace(note)
    return result
