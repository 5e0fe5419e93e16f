"""Quantised weights: made by bitsandbytes while they load, or saved so in the checkpoint."""

import importlib
import logging
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import torch
from transformers import BitsAndBytesConfig
from transformers.pytorch_utils import Conv1D

from harness.util import not_installed

# Each block of 64 weights in four bits also has a float32 scale.
FOUR_BITS = 4.5


@dataclass(frozen=True)
class Quantization:
    name: str
    bits: float
    """For each weight of a linear layer. The embeddings and the output layer stay as they are."""
    is_bitsandbytes: bool = True
    is_saved: bool = False

    def check_installed(self, model_name: str) -> None:
        if self.is_bitsandbytes and not find_spec("bitsandbytes"):
            raise not_installed(model_name, "bitsandbytes", "vernacular-harness[quantized]")

    def loading_arguments(self, dtype: torch.dtype, *, sharded: bool) -> dict[str, Any]:
        if self.is_saved:
            return {}
        if self == INT8:
            return {"quantization_config": BitsAndBytesConfig(load_in_8bit=True)}
        four_bits = BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type=self.name,
            bnb_4bit_compute_dtype=dtype,
            # FSDP shards only what looks like the other weights.
            bnb_4bit_quant_storage=dtype if sharded else torch.uint8,
        )
        return {"quantization_config": four_bits}


NF4 = Quantization("nf4", FOUR_BITS)
INT8 = Quantization("int8", 8)


def saved_quantization(config: Any) -> Quantization | None:
    """How the checkpoint was quantised before it was saved, if it was."""
    if not (saved := getattr(config, "quantization_config", None)):
        return None
    if saved.get("load_in_4bit"):
        return Quantization(saved.get("bnb_4bit_quant_type", "fp4"), FOUR_BITS, is_saved=True)
    if saved.get("load_in_8bit"):
        return Quantization(INT8.name, INT8.bits, is_saved=True)
    # Where a method does not say, the least that is usual: this only decides what is refused.
    bits = saved.get("bits") or 4
    return Quantization(str(saved.get("quant_method")), bits, is_bitsandbytes=False, is_saved=True)


def linear_layers(model: Any) -> list[Any]:
    """The layers that are quantised and that LoRA adapts: all linear ones but the output."""
    output = model.get_output_embeddings()
    linear = (m for m in model.modules() if isinstance(m, torch.nn.Linear | Conv1D))
    return [module for module in linear if module is not output]


def import_bitsandbytes() -> None:
    """Import it if it is installed, and keep it from fetching and running a hub kernel."""
    if "bitsandbytes" in sys.modules or not find_spec("bitsandbytes"):
        return
    logging.getLogger("bitsandbytes").setLevel(logging.ERROR)
    modules: dict[str, Any] = sys.modules
    kernels, modules["kernels"] = modules.get("kernels"), None
    try:
        importlib.import_module("bitsandbytes")
    finally:
        del modules["kernels"]
        if kernels:
            modules["kernels"] = kernels


def compute_as_asked(model: Any) -> None:
    """Keep four-bit layers from switching to bfloat16 on some CPUs, where some shapes fail."""
    for module in model.modules():
        if hasattr(module, "support_avx512bf16_for_cpu"):
            module.support_avx512bf16_for_cpu = False
