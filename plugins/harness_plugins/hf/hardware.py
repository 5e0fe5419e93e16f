"""Choosing a device and a number format that the model fits."""

from dataclasses import dataclass
from pathlib import Path

import psutil
import torch

from harness import UserError

GB = 10**9
CPU_BATCH_BYTES = GB
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@dataclass(frozen=True)
class Placement:
    """Decided from total and not free memory, so that a resumed run computes as the first did."""

    device: torch.device
    dtype: torch.dtype
    weight_bytes: int

    @property
    def device_map(self) -> str:
        """A model that is too large for one GPU is spread over all."""
        spread = self.device == torch.device("cuda") and (
            _with_margin(self.weight_bytes) > _total_memory(torch.device("cuda:0"))
        )
        return "auto" if spread else str(self.device)

    @property
    def batch_bytes(self) -> int:
        if self.device.type == "cpu":
            return min(CPU_BATCH_BYTES, (_total_memory(self.device) - self.weight_bytes) // 2)
        gpus = _gpus(self.device)
        sharing = len(gpus) if self.device_map == "auto" else 1
        first = torch.device("cuda", gpus[0]) if gpus else self.device
        return (_total_memory(first) - self.weight_bytes // sharing) // 2

    def check_free_memory(self, name: str) -> None:
        """On a CPU, running out ends with the process killed and no message."""
        free = psutil.virtual_memory().available
        if self.device.type == "cpu" and self.weight_bytes > free:
            raise UserError(
                f"{name} needs {self.weight_bytes / GB:.1f} GB, and only {free / GB:.1f} GB are "
                "free now. Close other programs, or choose a smaller model or model.dtype."
            )


def place(
    name: str, parameters: int, saved_as: object, device_name: str, dtype_name: str
) -> Placement:
    device = _device(device_name)
    dtypes = _dtypes(device, saved_as) if dtype_name == "auto" else [getattr(torch, dtype_name)]
    total = _total_memory(device)
    for dtype in dtypes:
        needed = _with_margin(parameters * dtype.itemsize)
        # The wider format must leave room for everything else that the machine does.
        if needed <= (total if dtype == dtypes[-1] else 0.7 * total):
            return Placement(device, dtype, parameters * dtype.itemsize)
    hint = "--set model.dtype=bfloat16, " if dtype.itemsize > 2 else ""
    hint += "--set model.device=cpu, " if device.type != "cpu" else ""
    raise UserError(
        f"{name} needs about {needed / GB:.0f} GB in {dtype_name_of(dtype)}, and this machine's "
        f"{device.type} has {total / GB:.0f} GB. Try {hint}a smaller model or a larger machine."
    )


def dtype_name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def is_out_of_memory(error: Exception) -> bool:
    # Only CUDA has an exception class for it.
    signs = ("out of memory", "can't allocate memory", "not enough memory")
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or (
        isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)
    )


def _device(name: str) -> torch.device:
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


def _with_margin(weight_bytes: int) -> float:
    return 1.1 * weight_bytes + 0.5 * GB


def _gpus(device: torch.device) -> list[int]:
    if device.type != "cuda":
        return []
    return list(range(torch.cuda.device_count())) if device.index is None else [device.index]


def _total_memory(device: torch.device) -> int:
    if device.type == "cuda":
        return sum(torch.cuda.get_device_properties(gpu).total_memory for gpu in _gpus(device))
    if device.type == "mps":
        return torch.mps.recommended_max_memory()
    limits = [Path(file).read_text().strip() for file in CONTAINER_LIMITS if Path(file).exists()]
    return min([int(psutil.virtual_memory().total), *(int(n) for n in limits if n.isdigit())])
