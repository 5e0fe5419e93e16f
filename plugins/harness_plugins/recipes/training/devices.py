"""Where training runs: the device, the precision, and how many tokens a micro-batch may hold."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from harness import UserError
from harness.util import process_count
from harness_plugins.backends.hf import hardware
from harness_plugins.backends.hf.options import TransformersOptions

# A float32 weight, its gradient and Adam's two moments.
BYTES_PER_TRAINED = 16
# Roughly what the smallest pass takes, where the model's shape is not known.
PASS_BYTES = 10**9
# What a layer keeps of a token for the backward pass, in multiples of its width.
KEPT_PER_LAYER = 40
PASS_TOKENS = {"cpu": 2048, "other": 16384}
# A CPU pays for each padding token, and a GPU for each pass.
FEWEST_PASSES = {"cpu": 4, "other": 1}


@dataclass(frozen=True)
class Needs:
    """The facts about a model and its data that decide how much memory training takes."""

    name: str
    config: Any
    frozen_bytes: Callable[[torch.dtype], int]
    trained_parameters: int
    longest: int
    is_quantized: bool = False

    def token_bytes(self, dtype: torch.dtype, *, checkpointing: bool) -> int:
        text = self.config.get_text_config()
        layers = text.num_hidden_layers * (2 if self.config.is_encoder_decoder else 1)
        kept = layers + 2 * KEPT_PER_LAYER if checkpointing else layers * KEPT_PER_LAYER
        return int(kept * text.hidden_size * dtype.itemsize)


class DevicePlan:
    """The device, precision and micro-batch size. Creating one refuses a model that won't fit."""

    def __init__(self, needs: Needs, options: TransformersOptions, batch_size: int) -> None:
        self.processes = process_count()
        if batch_size % self.processes:
            raise UserError(f"batch_size must be a multiple of the {self.processes} processes.")
        self.is_sharded = os.environ.get("ACCELERATE_USE_FSDP") == "true"
        if self.is_sharded and os.environ.get("FSDP_STATE_DICT_TYPE") != "FULL_STATE_DICT":
            raise UserError("Set fsdp_state_dict_type to FULL_STATE_DICT in accelerate's settings.")
        device = _device(options.device)
        self.is_cpu = device == "cpu"
        shards = self.processes if self.is_sharded else 1
        processes_on_device = int(os.environ.get("LOCAL_WORLD_SIZE", "1")) if self.is_cpu else 1

        def fixed(dtype: torch.dtype) -> int:
            trained = BYTES_PER_TRAINED * needs.trained_parameters
            return (needs.frozen_bytes(dtype) + trained) // shards

        def least(dtype: torch.dtype) -> int:
            one_row = needs.longest * needs.token_bytes(dtype, checkpointing=True)
            # Each process quantises the whole model on its GPU, and only then keeps its shard.
            loading = needs.frozen_bytes(dtype) if needs.is_quantized else 0
            return processes_on_device * max(fixed(dtype) + one_row, loading)

        # Gradients overflow in float16, so bfloat16 is taken wherever the device has it.
        is_wide = needs.config.dtype == torch.float32 and not self.is_sharded
        saved_as = torch.float32 if is_wide else torch.bfloat16
        self.placement = hardware.place(
            f"Training {needs.name}", least, saved_as, device, options.dtype
        )
        dtype, kind = self.placement.dtype, "cpu" if self.is_cpu else "other"
        # FSDP would cast the packed bytes as if they were numbers.
        if self.is_sharded and needs.is_quantized and dtype != torch.bfloat16:
            raise UserError("Under FSDP, a quantised model must be trained in bfloat16.")
        spare = (
            hardware.total_memory(self.placement.device) // processes_on_device - fixed(dtype)
        ) // 2
        self.activation_checkpointing = (
            needs.longest * needs.token_bytes(dtype, checkpointing=False) > spare
        )
        fitting = spare // needs.token_bytes(dtype, checkpointing=self.activation_checkpointing)
        self.pass_tokens = min(fitting, PASS_TOKENS[kind])
        self.fewest_passes = FEWEST_PASSES[kind]
        # Four-bit layers on a CPU fail in bfloat16 on some shapes.
        is_free = options.dtype == "auto" and not (self.is_cpu and needs.is_quantized)
        is_mixed = is_free and _is_fast_in_bfloat16(self.placement.device)
        self.precision = torch.bfloat16 if is_mixed else dtype

    def __str__(self) -> str:
        device = self.placement.device
        if device.type == "cuda":
            what = f"{self.processes} × {torch.cuda.get_device_name(device)}"
        elif self.is_cpu:
            what = f"{self.processes * torch.get_num_threads()} CPU threads"
        else:
            what = device.type
        return f"{what}, {hardware.dtype_name_of(self.precision)}"


def _device(asked: str) -> str:
    if os.environ.get("ACCELERATE_USE_CPU", "").lower() == "true":
        return "cpu"
    device = hardware.find_device(asked)
    if device.index:
        raise UserError(f"To train on {asked}, set CUDA_VISIBLE_DEVICES={device.index} instead.")
    return f"cuda:{os.environ.get('LOCAL_RANK', '0')}" if device.type == "cuda" else device.type


def _is_fast_in_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
