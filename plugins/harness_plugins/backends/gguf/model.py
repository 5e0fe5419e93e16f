"""A GGUF file as llama.cpp loads it."""

import ctypes
import weakref
from pathlib import Path
from typing import Any

import llama_cpp

from harness import UserError

GGML_LOG_LEVEL_ERROR = 4
MOST_METADATA_BYTES = 256

_errors: list[str] = []


def _keep_errors(level: int, text: bytes, _: object) -> None:
    if level == GGML_LOG_LEVEL_ERROR:
        _errors.append(text.decode(errors="replace").strip())


# llama.cpp would print hundreds of lines, and it says why it failed only in them.
_LOGGER: Any = llama_cpp.llama_log_callback(_keep_errors)


class Model:
    def __init__(self, path: Path, *, gpu_layers: int = 0, vocabulary_only: bool = False) -> None:
        self.name = path.name
        llama_cpp.llama_log_set(_LOGGER, ctypes.c_void_p(0))
        llama_cpp.llama_backend_init()
        settings = llama_cpp.llama_model_default_params()
        settings.vocab_only = vocabulary_only
        settings.n_gpu_layers = gpu_layers
        _errors.clear()
        pointer = llama_cpp.llama_model_load_from_file(bytes(path), settings)
        if not pointer:
            raise self.failure("cannot be loaded")
        self.pointer = pointer
        weakref.finalize(self, llama_cpp.llama_model_free, pointer)
        self.vocabulary: Any = llama_cpp.llama_model_get_vocab(pointer)
        self.vocabulary_size: int = llama_cpp.llama_vocab_n_tokens(self.vocabulary)

    def metadata(self, key: str) -> str:
        """A short metadata value, or "" if it is absent. `{}` in the key is the architecture."""
        if "{}" in key:
            key = key.format(self.metadata("general.architecture"))
        value: Any = ctypes.create_string_buffer(MOST_METADATA_BYTES)
        llama_cpp.llama_model_meta_val_str(self.pointer, key.encode(), value, len(value))
        return str(value.value.decode(errors="replace"))

    def number_format(self) -> str:
        """The name of the file's type of weights, such as F32 or Q4_K_M."""
        file_type = self.metadata("general.file_type")
        names = (
            name.removeprefix("LLAMA_FTYPE_").partition("_")[2]
            for name, value in vars(llama_cpp).items()
            if name.startswith("LLAMA_FTYPE_") and str(value) == file_type
        )
        return next(names, "") or "unstated"

    def failure(self, what: str) -> UserError:
        """An error that quotes the first one that llama.cpp logged."""
        cause = _errors[0].rstrip(".")[:300] if _errors else "llama.cpp gives no reason"
        _errors.clear()
        return UserError(f"{self.name} {what}: {cause}.")
