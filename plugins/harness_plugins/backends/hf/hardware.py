"""Choosing a device and a number format that the model fits."""

import gc
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import psutil
import torch

from harness import UserError
from harness_plugins.backends.local.memory import GB, main_memory

CPU_BATCH_BYTES = GB
ALL_GPUS = torch.device("cuda")


@dataclass(frozen=True)
class Placement:
    """The device and number format of a model.

    They follow from total and not from free memory, so that a resumed run computes the same.
    """

    device: torch.device
    dtype: torch.dtype
    weight_bytes: int

    @property
    def device_map(self) -> str:
        return "auto" if self.device == ALL_GPUS else str(self.device)

    @property
    def batch_bytes(self) -> int:
        """The memory budget for activations and the KV cache. A CPU gains little from more."""
        spare = (total_memory(self.device) - self.weight_bytes) // 2
        enough = max(CPU_BATCH_BYTES, self.weight_bytes // 2)
        return min(spare, enough) if self.device.type == "cpu" else spare

    def check_free_memory(self, name: str) -> None:
        """Refuse before the download. On a CPU, running out would kill the process silently."""
        gpus = [torch.cuda.mem_get_info(gpu)[0] for gpu in _gpus(self.device)]
        free = sum(gpus) if gpus else psutil.virtual_memory().available
        if self.weight_bytes > free:
            raise UserError(
                f"{name} needs {self.weight_bytes / GB:.1f} GB, and only {free / GB:.1f} GB are "
                "free now. Close other programs, or choose a smaller model or model.dtype."
            )

    def release_memory(self) -> None:
        gc.collect()
        if self.device.type != "cpu":
            torch.get_device_module(self.device).empty_cache()


def place(
    name: str,
    bytes_in: Callable[[torch.dtype], int],
    saved_as: object,
    device_name: str,
    dtype_name: str,
) -> Placement:
    """Choose the best device and format in which the model fits, unless the user named them."""
    chosen = find_device(device_name)
    dtypes = _dtypes(chosen, saved_as) if dtype_name == "auto" else [getattr(torch, dtype_name)]
    # One GPU is faster than several, even if that takes half precision.
    devices = [torch.device("cuda:0"), ALL_GPUS] if chosen == ALL_GPUS else [chosen]
    for device, dtype in product(devices, dtypes):
        weight_bytes, total = bytes_in(dtype), total_memory(device)
        needed = 1.1 * weight_bytes + 0.5 * GB
        # The wider format must leave room for everything else that the machine does.
        if needed <= (total if dtype == dtypes[-1] else 0.7 * total):
            return Placement(device, dtype, weight_bytes)
    hint = "--set model.dtype=bfloat16, " if dtype.itemsize > 2 else ""
    hint += "--set model.device=cpu, " if device.type != "cpu" else ""
    raise UserError(
        f"{name} needs about {needed / GB:.1f} GB in {dtype_name_of(dtype)}, and this machine's "
        f"{device.type} has {total / GB:.1f} GB. Try {hint}a quantised or smaller model, "
        "or a larger machine."
    )


def dtype_name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def is_out_of_memory(error: Exception) -> bool:
    # Only CUDA has an exception class for it.
    signs = ("out of memory", "can't allocate memory", "not enough memory")
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or (
        isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)
    )


def too_long_for_memory(tokens: int) -> UserError:
    return UserError(
        f"Out of memory on a single prompt of {tokens} tokens. "
        "Free some memory, or shorten the prompts with --set model.context=N."
    )


def find_device(name: str) -> torch.device:
    present = ["cpu"]
    if torch.backends.mps.is_available():
        present.insert(0, "mps")
    if torch.cuda.is_available():
        present[:0] = ["cuda", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if name != "auto" and name not in present:
        raise UserError(f"This machine has no device {name!r}. It has: {', '.join(present)}.")
    return torch.device(present[0] if name == "auto" else name)


def _dtypes(device: torch.device, saved_as: object) -> list[torch.dtype]:
    """The formats to try, the best first."""
    if device.type == "cpu":
        # Most CPUs are slower in half precision, and its rounding lets a batch change a reply.
        return [torch.float32, torch.bfloat16]
    has_bfloat16 = device.type != "cuda" or torch.cuda.is_bf16_supported(including_emulation=False)
    half = torch.bfloat16 if has_bfloat16 and saved_as != torch.float16 else torch.float16
    return [half] if saved_as == half else [torch.float32, half]


def _gpus(device: torch.device) -> list[int]:
    if device.type != "cuda":
        return []
    return list(range(torch.cuda.device_count())) if device.index is None else [device.index]


def total_memory(device: torch.device) -> int:
    if device.type == "cuda":
        return sum(torch.cuda.get_device_properties(gpu).total_memory for gpu in _gpus(device))
    if device.type == "mps":
        return torch.mps.recommended_max_memory()
    return main_memory()
