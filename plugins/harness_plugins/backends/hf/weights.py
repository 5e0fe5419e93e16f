"""Loading a model's weights, and refusing those that are not what was checked."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import transformers
from huggingface_hub.utils.tqdm import enable_progress_bars

from harness import UserError
from harness.util import some_of
from harness_plugins.backends.hf import adapters, quantization
from harness_plugins.backends.hf.hardware import Placement
from harness_plugins.backends.hf.model_spec import ModelSpec
from harness_plugins.backends.local.checkpoint import Checkpoint
from harness_plugins.backends.local.files import check_free_disk


def load(spec: ModelSpec, placement: Placement, *, sharded: bool = False) -> Any:
    """Load the model with its adapter. A `sharded` one is left for FSDP to place."""
    base, adapter = spec.base, spec.adapter
    placement.check_free_memory(base.name)
    if not base.has_weights():
        check_free_disk(base.name, spec.bytes_on_disk())
    if placement.device.type == "cpu":
        # What a loading thread allocated is not reused once `linear.speed_up` has replaced it.
        os.environ.setdefault("HF_DEACTIVATE_ASYNC_LOAD", "1")
    device_map = None if sharded else placement.device_map
    how: dict[str, Any] = {"dtype": placement.dtype, "device_map": device_map}
    if spec.quantization:
        how |= spec.quantization.loading_arguments(placement.dtype, sharded=sharded)
    if spec.quantization or adapter:
        quantization.import_bitsandbytes()  # Before transformers or peft does.
    model = from_checkpoint(spec.auto_class, base, **how)
    quantization.compute_as_asked(model)
    if adapter:
        with adapter.reading():
            model = adapters.apply(model, adapter)
        adapter.check_unchanged()
    return model.eval()


def from_checkpoint(
    auto_class: Any, checkpoint: Checkpoint, *, unused: str | None = None, **how: Any
) -> Any:
    """Call `from_pretrained`, and refuse missing weights outside the part named `unused`."""
    with checkpoint.reading(), quietly():
        model, report = auto_class.from_pretrained(
            checkpoint.name,
            revision=checkpoint.commit,
            trust_remote_code=False,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
            **how,
        )
    missing = [key for key in report["missing_keys"] if unused is None or unused not in key]
    if unfit := sorted([*missing, *(key for key, *_ in report["mismatched_keys"])]):
        raise UserError(f"{checkpoint.name} lacks weights of the right shape for {some_of(unfit)}.")
    checkpoint.check_unchanged()
    return model


@contextmanager
def quietly() -> Iterator[None]:
    """Hide transformers' load report and bar, and keep it from running or converting hub files."""
    # Else transformers asks the hub to convert an old checkpoint, in the user's name.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    # Else on a GPU it fetches kernels from the hub and runs them, and fails without a network.
    os.environ.setdefault("USE_HUB_KERNELS", "NO")
    level = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if sys.stderr.isatty():
        enable_progress_bars()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(level)
