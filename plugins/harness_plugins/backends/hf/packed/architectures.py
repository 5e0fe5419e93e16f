"""Which models a packed pass serves exactly."""

import math
from typing import Any

# In these, tokens meet only in plain causal attention, and know their place only by its position
# id. The tests compare each with transformers' own result.
MODEL_TYPES = (
    "apertus", "cohere", "falcon", "gemma", "gemma3_text", "glm4", "gpt2", "gpt_neox", "granite",
    "helium", "llama", "ministral", "mistral", "mixtral", "nemotron", "olmo", "olmo2", "olmoe",
    "opt", "phi", "phi3", "qwen2", "qwen2_moe", "qwen3", "qwen3_moe", "smollm3", "stablelm",
    "starcoder2",
)  # fmt: skip


def longest_packed(config: Any) -> float:
    """The most tokens that a request can have. Until a sliding window is full, it hides none."""
    if (
        config.model_type not in MODEL_TYPES
        or getattr(config, "alibi", False)
        or getattr(config, "attn_logit_softcapping", None)
        or getattr(config, "use_bidirectional_attention", False)
        or not getattr(config, "is_causal", True)
        or scales_positions_by_batch(config)
    ):
        return 0
    return getattr(config, "sliding_window", None) or math.inf


def scales_positions_by_batch(config: Any) -> bool:
    return "longrope" in str(getattr(config, "rope_parameters", ""))
