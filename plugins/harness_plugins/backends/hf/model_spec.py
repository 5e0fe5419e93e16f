"""What a model's configuration and tokenizer say about it."""

from typing import Any

import torch
import transformers
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoModelForSeq2SeqLM,
)
from transformers.pytorch_utils import Conv1D

from harness import UserError
from harness.data import read_json
from harness_plugins.backends.hf.quantization import Quantization, linear_layers, saved_quantization
from harness_plugins.backends.hf.tokenizer import TOKENIZER_FILES, load_tokenizer
from harness_plugins.backends.local.checkpoint import Checkpoint
from harness_plugins.backends.local.window import context_size

# transformers lists these only among the models that can read images. Text alone runs as well.
LISTED_FOR_IMAGES = ("mistral3", "mistral4", "mistral_large4")


class ModelSpec:
    """A base model, with or without an adapter. Creating it makes every check that is cheap."""

    def __init__(
        self, base: Checkpoint, adapter: Checkpoint | None, quantize: Quantization | None = None
    ) -> None:
        self.base = base
        self.adapter = adapter
        self.config = _config(base)
        saved = saved_quantization(self.config)
        if saved and quantize:
            raise UserError(f"{base.name} is in {saved.name} already. Use hf:{base.name}.")
        self.quantization = saved or quantize
        if self.quantization:
            self.quantization.check_installed(f"{base.name} in {self.quantization.name}")
        self.is_seq2seq: bool = self.config.is_encoder_decoder
        self.auto_class = _auto_class(base, self.config)
        for checkpoint in filter(None, (base, adapter)):
            if checkpoint.commit is None and not checkpoint.has_weights():
                raise UserError(f"{checkpoint.name} holds no .safetensors or .bin weights.")
        # An adapter that added tokens comes with its own tokenizer.
        source = adapter if adapter and adapter.has(*TOKENIZER_FILES) else base
        if not source.has(*TOKENIZER_FILES):
            raise UserError(f"{base.name} has no tokenizer. Save one there with `save_pretrained`.")
        with source.reading():
            self.tokenizer = load_tokenizer(source, self.config)
        with base.reading(), torch.device("meta"):
            empty = self.auto_class.from_config(self.config, trust_remote_code=False)
        self.parameters: int = empty.num_parameters()
        layers = linear_layers(empty)
        self._quantizable = sum(layer.weight.numel() for layer in layers)
        self.linear_sides: int = sum(sum(layer.weight.shape) for layer in layers)
        self.has_transposed_weights = any(isinstance(layer, Conv1D) for layer in layers)

    def context(self, asked: int | None) -> int:
        text = self.config.get_text_config()
        limit = getattr(text, "max_position_embeddings", None) or getattr(text, "max_seq_len", None)
        # A tokenizer without a limit reports 1e30.
        trained_with = self.tokenizer.model_max_length
        usual = int(trained_with) if not limit and trained_with < 10**7 else None
        return context_size(self.base.name, asked or usual, limit)

    def bytes_in(self, dtype: torch.dtype) -> int:
        """What the weights take in memory, with those that are not quantised in `dtype`."""
        bits = self.quantization.bits if self.quantization else 8 * dtype.itemsize
        others = self.parameters - self._quantizable
        return int(self._quantizable * bits / 8) + others * dtype.itemsize

    def bytes_on_disk(self) -> int:
        dtype = self.config.dtype or torch.float16
        is_saved_quantized = self.quantization and self.quantization.is_saved
        return self.bytes_in(dtype) if is_saved_quantized else self.parameters * dtype.itemsize


def _config(base: Checkpoint) -> Any:
    if not base.has("config.json"):
        raise UserError(f"{base.name} is not a transformers model: it has no config.json.")
    with base.reading():
        written = read_json(base.folder / "config.json")
        # Code that a checkpoint ships is ignored where transformers has the architecture.
        if written.get("model_type") not in transformers.CONFIG_MAPPING:
            raise UserError(
                f"{base.name} needs remote code, which is never run here: transformers "
                f"{transformers.__version__} lacks its architecture {written.get('model_type')!r}. "
                "Upgrade transformers, or use a checkpoint that was converted for it."
            )
        return AutoConfig.from_pretrained(base.folder, trust_remote_code=False)


def _auto_class(base: Checkpoint, config: Any) -> Any:
    kind = type(config)
    if config.is_encoder_decoder:
        if kind in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING:
            return AutoModelForSeq2SeqLM
    elif config.model_type in LISTED_FOR_IMAGES:
        return AutoModelForImageTextToText
    elif (
        kind in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
        and kind not in transformers.MODEL_FOR_MASKED_LM_MAPPING
    ):
        return AutoModelForCausalLM
    raise UserError(
        f"{base.name} is a {config.model_type} model, which cannot write text. "
        "Choose a causal or an encoder-decoder model."
    )
