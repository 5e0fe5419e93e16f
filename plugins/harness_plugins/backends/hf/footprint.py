"""Estimating the least memory that a model's weights take, without a download."""

import math
from contextlib import suppress

from safetensors import SafetensorError, safe_open

from harness import Footprint
from harness.util import user_path
from harness_plugins.backends.hf.quantization import Quantization

HALF_BYTES, FULL_BYTES = 2, 4
# Embeddings and norms are not quantised. This is their share in a model of 7B.
UNQUANTIZED = 0.04


def of(
    target: str, parameters: int | None, dtype: str, quantize: Quantization | None = None
) -> Footprint | None:
    """Count the parameters in a local folder, or else take the given number from the catalogue."""
    if not (parameters := _in_folder(target) or parameters):
        return None
    return Footprint(parameters, parameters * bytes_per_weight(dtype, quantize))


def bytes_per_weight(dtype: str, quantize: Quantization | None) -> float:
    width = FULL_BYTES if dtype == "float32" else HALF_BYTES
    return UNQUANTIZED * width + (1 - UNQUANTIZED) * quantize.bits / 8 if quantize else width


def _in_folder(target: str) -> int:
    count = 0
    for path in user_path(target).glob("model*.safetensors"):
        with suppress(SafetensorError), safe_open(path, "numpy") as file:
            names = file.keys()
            count += sum(math.prod(file.get_slice(name).get_shape()) for name in names)
    return count
