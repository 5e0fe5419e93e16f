"""Encoders such as BERT, which read text and write none."""

from typing import Any

from transformers import MODEL_FOR_MASKED_LM_MAPPING, AutoConfig, AutoTokenizer

from harness import UserError
from harness_plugins.backends.local.checkpoint import Checkpoint


def open_encoder(checkpoint: Checkpoint, role: str) -> tuple[Any, Any]:
    """Load the configuration and the tokenizer. `role` names the model in an error."""
    with checkpoint.reading():
        config = AutoConfig.from_pretrained(checkpoint.folder, trust_remote_code=False)
        if type(config) not in MODEL_FOR_MASKED_LM_MAPPING or config.is_encoder_decoder:
            raise UserError(
                f"{role} must be an encoder such as BERT, and {checkpoint.name} is not."
            )
        return config, AutoTokenizer.from_pretrained(checkpoint.folder, trust_remote_code=False)
