"""Loading a checkpoint's tokenizer, with its chat template."""

from typing import Any

from transformers import AutoTokenizer
from transformers.integrations.mistral.tokenizer import convert_tekken_tokenizer

from harness.data import read_json
from harness.util import not_installed
from harness_plugins.backends.local.checkpoint import Checkpoint

TRANSFORMERS_FILES = (
    "tokenizer.json", "tokenizer.model", "spiece.model", "vocab.json", "source.spm",
)  # fmt: skip
TEKKEN = "tekken.json"
TOKENIZER_FILES = (*TRANSFORMERS_FILES, TEKKEN)
PROCESSORS_TEMPLATE = "chat_template.json"
TEKKEN_START_ID = 1


def load_tokenizer(source: Checkpoint, config: Any) -> Any:
    if not source.has(*TRANSFORMERS_FILES):
        return _from_tekken(source)
    tokenizer = AutoTokenizer.from_pretrained(
        source.folder,
        trust_remote_code=False,
        # Else mistral-common's is taken where that is installed, and it runs no chat template.
        mistral_format=False,
        # Mistral's tekken was converted with a wrong pattern for words. transformers would mend
        # any large tokenizer of that architecture, even one that is not tekken.
        fix_mistral_regex=getattr(config.get_text_config(), "bos_token_id", 0) == TEKKEN_START_ID,
    )
    if not tokenizer.chat_template and source.has(PROCESSORS_TEMPLATE):
        tokenizer.chat_template = read_json(source.folder / PROCESSORS_TEMPLATE)["chat_template"]
    return tokenizer


def _from_tekken(source: Checkpoint) -> Any:
    """Load Mistral's own format. Without a template beside it, mistral-common writes one."""
    tokenizer: Any = convert_tekken_tokenizer(str(source.folder / TEKKEN))
    if not tokenizer.chat_template:
        raise not_installed(f"The chat format of {source.name}", "mistral-common", "mistral-common")
    tokenizer.add_bos_token = True
    return tokenizer
