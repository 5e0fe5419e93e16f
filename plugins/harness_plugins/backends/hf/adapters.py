"""PEFT adapters: finding their base, and putting them on it."""

import json
from pathlib import Path
from typing import Any

from harness import UserError
from harness.data import read_json
from harness.util import some_of
from harness_plugins.backends.local.checkpoint import Checkpoint, locate

CONFIG = "adapter_config.json"
BASE = "base.json"
WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")


def base_and_adapter(target: str, revision: str | None) -> tuple[Checkpoint, Checkpoint | None]:
    """Locate a model. If the target is an adapter, its configuration names the base."""
    checkpoint = locate(target, revision)
    if not checkpoint.has(CONFIG):
        return checkpoint, None
    settings = settings_of(checkpoint)
    try:
        base = locate(str(settings.get("base_model_name_or_path")), settings.get("revision"))
    except UserError as error:
        raise UserError(f"The base model in {checkpoint.folder / CONFIG}: {error}") from error
    return base, checkpoint


def adapter_for(base: Checkpoint, target: str) -> Checkpoint:
    """Locate an adapter, and refuse one of another base, which might load without complaint."""
    adapter = locate(target)
    named = str(settings_of(adapter).get("base_model_name_or_path"))
    if adapter.has(BASE) and base.commit is None:
        if read_json(adapter.folder / BASE)["fingerprint"] != base.fingerprint:
            raise UserError(f"{target} was trained on other files than those in {base.name}.")
        return adapter
    if Path(named).is_dir() and base.commit is None:
        same = locate(named).fingerprint == base.fingerprint
    else:
        same = Path(named).name.casefold() == Path(base.name).name.casefold()
    if not same:
        raise UserError(
            f"{target} was trained on {named}, not on {base.name}. "
            f"If those are one model, correct the name in its {CONFIG}."
        )
    return adapter


def note_base(base: Checkpoint, adapter: Path) -> None:
    """Save a local base's fingerprint with its adapter, since a folder can be overwritten."""
    if base.commit is None:
        note = json.dumps({"format": 1, "fingerprint": base.fingerprint})
        (adapter / BASE).write_text(note, encoding="utf-8")


def treats_tokens_apart(adapter: Checkpoint) -> bool:
    """Whether the adapter acts on each token alone, which packing requests needs."""
    settings = settings_of(adapter)
    return settings.get("peft_type") in ("LORA", "IA3", "LOHA", "LOKR") and not any(
        map(settings.get, ("alora_invocation_tokens", "arrow_config", "layer_replication"))
    )


def only_calls_its_base(adapter: Checkpoint) -> bool:
    """Whether the adapter only calls the layers that it wraps, and never reads their weights."""
    settings = settings_of(adapter)
    return settings.get("peft_type") == "LORA" and not any(
        map(settings.get, ("use_dora", "target_parameters", "trainable_token_indices"))
    )


def apply(model: Any, adapter: Checkpoint) -> Any:
    """Load the adapter onto the model, and refuse one whose weights do not match."""
    import peft  # Slow to import, and most runs do without.

    adapter.fetch(*WEIGHTS)
    weights = peft.load_peft_weights(str(adapter.folder), device="cpu")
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


def settings_of(adapter: Checkpoint) -> dict[str, Any]:
    settings = read_json(adapter.folder / CONFIG) if adapter.has(CONFIG) else None
    if not isinstance(settings, dict):
        raise UserError(f"{adapter.name} is not an adapter: it has no sound {CONFIG}.")
    if "num_virtual_tokens" in settings:
        raise UserError(
            f"{adapter.name} learns virtual tokens, which is not supported. "
            "Adapters that change weights are, such as LoRA."
        )
    return settings
