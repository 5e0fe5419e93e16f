"""Finding a GGUF file, on this machine or on the hub."""

import re
from pathlib import Path

import huggingface_hub as hub
import llama_cpp

from harness import UserError, unknown
from harness.util import some_of, user_path
from harness_plugins.backends.local.files import check_free_disk, hub_errors
from harness_plugins.backends.local.memory import GB, main_memory

MAGIC = b"GGUF"
_ON_THE_HUB = re.compile(r"(\w[\w.-]*/[\w.-]+)(?:/(.+))?")
_PART = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")


def locate(target: str, revision: str | None) -> list[Path]:
    """The file, or all parts of a model that is split into several."""
    path = user_path(target)
    if path.is_dir():
        names = some_of(sorted(file.name for file in path.glob("*.gguf"))) or "none"
        raise UserError(f"{target} is a folder. Name a GGUF file; it has {names}.")
    on_the_hub = _ON_THE_HUB.fullmatch(target)
    if path.exists():
        if revision is not None:
            raise UserError(f"{target} is a file, and only a hub model has revisions.")
        parts = [Path(name) for name in _parts(str(path))]
    elif on_the_hub and not path.parent.is_dir() and not on_the_hub[1].lower().endswith(".gguf"):
        parts = _fetch(on_the_hub[1], on_the_hub[2] or "", revision)
    else:
        raise UserError(f"There is no file {target}. One on the hub is OWNER/NAME/FILE.gguf.")
    for part in parts:
        if not part.is_file():
            raise UserError(f"The model is split, and its part {part} is missing.")
        with part.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise UserError(f"{part} is not a GGUF file.")
    return parts


def _parts(name: str) -> list[str]:
    if not (split := _PART.search(name)):
        return [name]
    stem, count = name[: split.start()], split[1]
    return [f"{stem}-{part:05}-of-{count}.gguf" for part in range(1, int(count) + 1)]


def _fetch(repository: str, file: str, revision: str | None) -> list[Path]:
    names = _parts(file)
    with hub_errors(repository, revision):
        if not file or not hub.try_to_load_from_cache(repository, file, revision=revision):
            _check_before_download(repository, names, revision)
        return [Path(hub.hf_hub_download(repository, name, revision=revision)) for name in names]


def _check_before_download(repository: str, names: list[str], revision: str | None) -> None:
    listed = hub.list_repo_tree(repository, revision=revision, recursive=True)
    sizes = {
        file.path: file.size
        for file in listed
        if isinstance(file, hub.RepoFile) and file.path.lower().endswith(".gguf")
    }
    for name in names:
        if name not in sizes:
            raise unknown(f"GGUF file in {repository}:", name, sizes)
    needed = sum(sizes[name] for name in names)
    check_memory(names[0], needed)
    check_free_disk(names[0], needed)


def check_memory(name: str, needed: int) -> None:
    """Refuse a model that is larger than main memory, unless a GPU may take part of it."""
    if needed > main_memory() and not llama_cpp.llama_supports_gpu_offload():
        raise UserError(
            f"{name} needs {needed / GB:.1f} GB, and this machine has {main_memory() / GB:.1f} GB. "
            "Choose a file with fewer bits, or a smaller model."
        )
