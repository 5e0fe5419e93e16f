"""What a model's configuration says about it, and loading its weights."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from harness import UserError, read_json, some_of
from harness_plugins.hf.checkpoint import Checkpoint, locate
from harness_plugins.hf.hardware import Placement

ADAPTER_CONFIG = "adapter_config.json"
TOKENIZER_FILES = ("tokenizer.json", "tokenizer.model", "spiece.model", "vocab.json", "source.spm")
_AUTO_CLASS: dict[bool, Any] = {True: AutoModelForSeq2SeqLM, False: AutoModelForCausalLM}


class Blueprint:
    """A base model, with or without an adapter. Creating it makes every check that is cheap."""

    def __init__(self, base: Checkpoint, adapter: Checkpoint | None) -> None:
        self.base = base
        self.adapter = adapter
        self.config = _config(base)
        self.is_seq2seq: bool = self.config.is_encoder_decoder
        self._auto = _AUTO_CLASS[self.is_seq2seq]
        if adapter and "num_virtual_tokens" in _adapter_config(adapter):
            raise UserError(
                f"{adapter.name} learns virtual tokens, which is not supported. "
                "Adapters that change weights are, such as LoRA."
            )
        # An adapter that added tokens comes with its own tokenizer.
        source = adapter if adapter and adapter.has(*TOKENIZER_FILES) else base
        if not source.has(*TOKENIZER_FILES):
            raise UserError(f"{base.name} has no tokenizer. Save one there with `save_pretrained`.")
        with _loading(source):
            self.tokenizer: Any = AutoTokenizer.from_pretrained(
                source.folder, trust_remote_code=False
            )
        with _loading(base), torch.device("meta"):
            empty = self._auto.from_config(self.config, trust_remote_code=False)
        self.parameters: int = empty.num_parameters()

    def load(self, placement: Placement) -> Any:
        # Else transformers asks the hub to convert an old checkpoint, in the user's name.
        os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
        with _loading(self.base):
            model, report = self._auto.from_pretrained(
                self.base.name,
                revision=self.base.commit,
                dtype=placement.dtype,
                device_map=placement.device_map,
                trust_remote_code=False,
                output_loading_info=True,
            )
        if missing := sorted(report["missing_keys"]):
            raise UserError(
                f"{self.base.name} lacks weights to write text with: {some_of(missing)}."
            )
        if self.adapter:
            with _loading(self.adapter):
                model = _with_adapter(model, self.adapter)
        return model.eval()


def base_and_adapter(target: str, revision: str | None) -> tuple[Checkpoint, Checkpoint | None]:
    checkpoint = locate(target, revision)
    if not checkpoint.has(ADAPTER_CONFIG):
        return checkpoint, None
    settings = _adapter_config(checkpoint)
    try:
        return locate(
            settings.get("base_model_name_or_path") or "?", settings.get("revision")
        ), checkpoint
    except UserError as error:
        raise UserError(
            f"The base model in {checkpoint.folder / ADAPTER_CONFIG}: {error}"
        ) from error


def _adapter_config(adapter: Checkpoint) -> dict[str, Any]:
    if not adapter.has(ADAPTER_CONFIG):
        raise UserError(f"{adapter.name} is not an adapter: it has no {ADAPTER_CONFIG}.")
    return dict(read_json(adapter.folder / ADAPTER_CONFIG))


def _config(base: Checkpoint) -> Any:
    if not base.has("config.json"):
        raise UserError(f"{base.name} is not a transformers model: it has no config.json.")
    with _loading(base):
        written = read_json(base.folder / "config.json")
        # Code that a checkpoint ships is ignored where transformers has the architecture.
        if written.get("model_type") not in transformers.CONFIG_MAPPING:
            raise UserError(
                f"{base.name} needs remote code, which is never run here: transformers "
                f"{transformers.__version__} lacks its architecture {written.get('model_type')!r}. "
                "Upgrade transformers, or use a checkpoint that was converted for it."
            )
        config = AutoConfig.from_pretrained(base.folder, trust_remote_code=False)
    if config.is_encoder_decoder:
        writes = type(config) in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING
    else:
        is_encoder = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
        writes = type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING and not is_encoder
    if not writes:
        raise UserError(
            f"{base.name} is a {config.model_type} model, which cannot write text. "
            "Choose a causal or an encoder-decoder model."
        )
    return config


def _with_adapter(model: Any, adapter: Checkpoint) -> Any:
    import peft  # Slow to import, and most runs do without.

    weights = peft.load_peft_weights(adapter.name, device="cpu", revision=adapter.commit)
    # Only saved embeddings say how many rows the adapter was trained with. The tokenizer does
    # not, since a base can have spare ones.
    embeddings = model.get_input_embeddings()
    path = next(name for name, module in model.named_modules() if module is embeddings)
    for inside in ("", ".base_layer", ".token_adapter.base_layer"):
        if (saved := weights.get(f"base_model.model.{path}{inside}.weight")) is not None:
            model.resize_token_embeddings(len(saved), mean_resizing=False)
    settings = peft.PeftConfig.from_pretrained(str(adapter.folder))
    settings.inference_mode = True
    adapted = peft.PeftModel(model, settings)
    report: Any = peft.set_peft_model_state_dict(adapted, weights)
    # PEFT would leave such layers as they are, and the base model would be scored in silence.
    prefix = getattr(adapted.base_model, "prefix", "lora_")
    if unfit := [key for key in (*report.unexpected_keys, *report.missing_keys) if prefix in key]:
        raise UserError(f"{adapter.name} does not fit its base model: {some_of(unfit, shown=1)}.")
    # The adapter stays in place and unmerged, since merging rounds it away in half precision.
    return adapted.get_base_model()


@contextmanager
def _loading(checkpoint: Checkpoint) -> Iterator[None]:
    """Damaged files raise all kinds of exceptions, from several libraries."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"{checkpoint.name} cannot be loaded: {str(error)[:400]}") from error
