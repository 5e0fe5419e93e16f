"""Training checkpoints as their makers ship them."""

from pathlib import Path

import pytest

import harness
from harness import Generate
from support import tiny
from support.training import adapt, save_model, weights_of, write_task

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("architecture", ["gemma3", "mistral3"])
def test_only_the_text_model_gets_adapters_and_each_learns(one_pass, architecture):
    """A weight without a gradient would stop a training in several processes."""
    task, folder = write_task(), tiny.save_multimodal(Path("model"), architecture)
    adapt(task, f"hf:{folder}")
    learnt = {name: each for name, each in weights_of("new").items() if "lora_B" in name}
    assert len(learnt) == 2 * 7
    assert all("language_model" in name and each.any() for name, each in learnt.items())
    assert harness.run(task, "new", limit=1).identity["adapter"]


@pytest.mark.parametrize("chat", [None, True])
def test_a_base_model_is_asked_as_it_was_trained(one_pass, chat):
    model = save_model(architecture="qwen2", words=tiny.tokenizer(chat=tiny.CHAT))
    adapt(write_task(), model, **{"model.chat": chat} if chat else {})
    assert harness.open_backend("new").uses_chat(Generate("?")) is bool(chat)
