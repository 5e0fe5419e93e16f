"""The time for the matrix products of a work's distinct tokens, at the machine's best rate."""

import timeit
from functools import partial

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from harness_plugins.backends.hf import linear

ROWS, WIDTH = 1024, 2048


def limit_seconds(work, outputs, setup):
    ids = work.ids
    if isinstance(outputs[0], str):
        written = AutoTokenizer.from_pretrained(setup.model)(outputs, add_special_tokens=False)
        # Each reply has an end token too.
        ids = [(a, [*b, 0]) for (a, _), b in zip(ids, written.input_ids, strict=True)]
    return operations(setup.model, ids) / products_per_second(setup)


@torch.inference_mode()
def products_per_second(setup):
    """Floating-point operations, by torch's own kernel or by ours, whichever is faster."""
    torch.set_num_threads(setup.threads)
    how = {"device": setup.device, "dtype": getattr(torch, setup.dtype)}
    rows = torch.randn(ROWS * (1 if setup.device == "cpu" else 16), WIDTH, **how)
    plain, ours = (torch.nn.Linear(WIDTH, WIDTH, bias=False, **how) for _ in range(2))
    linear.speed_up(ours, rearrange=True)

    def multiply(layer):
        layer(rows)[0, 0].item()  # Waits for a GPU.

    times = [
        timeit.repeat(partial(multiply, layer), number=1, repeat=30) for layer in (plain, ours)
    ]
    return 2 * rows.numel() * WIDTH / min(map(min, times))


def operations(model, ids):
    """For pairs of a prompt's tokens and its answer's. A token is distinct by all before it."""
    config = AutoConfig.from_pretrained(model)
    with torch.device("meta"):
        in_layers = AutoModelForCausalLM.from_config(config).base_model.num_parameters(
            exclude_embeddings=True
        )
    tree, read, predicting = {}, {}, set()
    for prompt, answer in ids:
        node = 0
        for position, token in enumerate(prompt + answer[:-1]):
            node = tree.setdefault((node, token), len(tree) + 1)
            read[node] = position + 1
            if position >= len(prompt) - 1:
                predicting.add(node)
    attention = 2 * config.num_hidden_layers * config.hidden_size * sum(read.values())
    logits = config.hidden_size * config.vocab_size * len(predicting)
    return 2 * (in_layers * len(read) + attention + logits)
