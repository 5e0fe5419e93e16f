"""A model's files: fetching them from the hub, and fingerprinting them."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path

from huggingface_hub import constants, errors

from harness import UserError
from harness.util import cache_folder, digest, read_cached, write_cached
from harness_plugins.backends.local.memory import GB

WORTH_REMEMBERING_BYTES = 50_000_000


@contextmanager
def hub_errors(repository: str, revision: str | None) -> Iterator[None]:
    """Turn the hub client's exceptions into one line that says what to do."""
    try:
        yield
    except UserError:
        raise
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
        raise UserError(
            f"{repository} cannot be reached: {_why(error.__cause__ or error)}, "
            "or copy the model to this machine and give its path."
        ) from error


def _why(error: BaseException) -> str:
    """The cause, and what to do about it."""
    if isinstance(error, errors.OfflineModeIsEnabled) or constants.HF_HUB_OFFLINE:
        return "HF_HUB_OFFLINE is set, and the cache has no copy. Unset it"
    if not isinstance(error, errors.HfHubHTTPError):
        said = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        return f"{said}. Check the network and the proxy's settings"
    status = error.response.status_code
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return (
            f"the hub, or a proxy before it, denies access (HTTP {status}). Check the name, "
            "run `hf auth login` or set HF_TOKEN to a token that may read it"
        )
    return f"the hub answers with HTTP {status}. Try again later"


def check_free_disk(name: str, needed: int) -> None:
    """Refuse a download that would not fit in the hub's cache."""
    cache = Path(constants.HF_HUB_CACHE).absolute()
    free = shutil.disk_usage(next(filter(Path.exists, (cache, *cache.parents)))).free
    if needed > free:
        raise UserError(
            f"{name} is a download of {needed / GB:.1f} GB, and the disk has "
            f"{free / GB:.1f} GB free. Make room, or set HF_HOME to another disk."
        )


def file_digest(path: Path) -> str:
    """A file's SHA-256. That of a large file is cached until a write moves its ctime."""
    state = path.stat()
    key = digest(
        str(path.resolve()), state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns
    )
    note = cache_folder() / "digests-v2" / key
    if kept := read_cached(note):
        return str(kept)
    with path.open("rb") as file:
        result = hashlib.file_digest(file, "sha256").hexdigest()
    if state.st_size > WORTH_REMEMBERING_BYTES:
        write_cached(note, result)
    return result
