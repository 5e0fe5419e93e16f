"""A model of Llama-2-7B's shape with random weights, which needs no access to the real one."""

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig

from harness_tasks.benchmarks.perplexity.corpora import CORPORA


def save_random_7b(folder, like, device, **changes):
    """Its tokenizer has the rules of the model `like`, and learns Llama-2's number of tokens."""
    config = LlamaConfig(max_position_embeddings=4096, **changes)  # The defaults are the 7B's.
    names = ("germeval", "fredsum", "news_en")
    texts = (text for name in names for text in CORPORA[name].read().values())
    tokenizer = AutoTokenizer.from_pretrained(like).train_new_from_iterator(
        texts, config.vocab_size, show_progress=False
    )
    config.bos_token_id, config.eos_token_id = tokenizer.bos_token_id, tokenizer.eos_token_id
    torch.manual_seed(0)
    with torch.device(device):
        AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    torch.cuda.empty_cache()
    return str(folder)
