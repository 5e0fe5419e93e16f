import subprocess
import sys
from pathlib import Path

import peft
import pytest
import torch
import transformers

import harness
from harness import LogProbability, UserError
from harness_plugins.backends.hf import hardware
from harness_plugins.backends.hf.quantization import import_bitsandbytes
from support import REPOSITORY, cli, needs, tiny
from support.backends import likelihoods, open_hf

needs("bitsandbytes", "quantized")
import_bitsandbytes()

SCORING = [LogProbability("Die Bahn", continuation=f" sagt {word}") for word in ("ja", "nichts")]
SAVED = {
    "bnb4": {"load_in_4bit": True, "bnb_4bit_quant_type": "nf4"},
    "bnb8": {"load_in_8bit": True},
}


@pytest.fixture
def model(tmp_path):
    """One width is no multiple of 32, which bitsandbytes' bfloat16 path cannot take."""
    tiny.save(tmp_path / "model", hidden_size=64, intermediate_size=80, initializer_range=0.1)
    return "model"


@pytest.mark.parametrize(("backend", "rounding"), [("hf", 1e-4), ("bnb4", 1e-4), ("bnb8", 0.1)])
def test_it_conforms(model, backend, rounding):
    harness.check_backend(f"{backend}:{model}", rounding=rounding)


@pytest.mark.parametrize("backend", SAVED)
def test_a_saved_checkpoint_answers_as_one_quantised_on_loading(model, backend):
    config = transformers.BitsAndBytesConfig(**SAVED[backend])
    loaded = transformers.AutoModelForCausalLM.from_pretrained(model, quantization_config=config)
    loaded.save_pretrained("saved")
    tiny.load(model)[1].save_pretrained("saved")
    full, saved, ours = open_hf(model), open_hf("saved"), harness.open_backend(f"{backend}:{model}")
    found, exact = likelihoods(ours, SCORING), likelihoods(full, SCORING)
    assert found == pytest.approx(likelihoods(saved, SCORING), abs=1e-4)
    assert found == [pytest.approx(likelihoods(ours, [r])[0], abs=1e-4) for r in SCORING]
    assert found == pytest.approx(exact, rel=0.05)
    assert found != pytest.approx(exact, abs=1e-4)
    for key in ("quantization", "weight_bytes"):
        assert ours.identity()[key] == saved.identity()[key] != full.identity()[key]
    with pytest.raises(UserError, match="Use hf:saved"):
        harness.open_backend(f"{backend}:saved")


def test_an_adapter_goes_on_a_quantised_base(model):
    torch.manual_seed(1)
    config = peft.LoraConfig(target_modules=["q_proj", "v_proj"], init_lora_weights=False)
    peft.get_peft_model(tiny.load(model)[0], config).save_pretrained("adapter")
    base, adapted = (
        likelihoods(harness.open_backend(f"bnb4:{m}"), SCORING) for m in (model, "adapter")
    )
    exact = likelihoods(open_hf("adapter"), SCORING)
    assert adapted == pytest.approx(exact, rel=0.05)
    assert adapted != pytest.approx(base, abs=0.01)


@pytest.mark.slow
def test_a_quantised_model_has_the_full_one_as_its_parent(model):
    Path("models.toml").write_text(
        f'[de]\nsource = "hf:{model}"\nfocus = "monolingual"\nlanguages = ["de"]\n'
        'counterpart = "gpt2"\noptions = { context = 2000 }\n'
        '[mine]\nsource = "bnb4:de"\n[file]\nsource = "gguf:de.gguf"\nparent = "de"\n'
    )
    names = ["de", "bnb4:de", f"bnb4:{model}", "mine"]
    full, *quantised = harness.run_all(["perplexity"], names, split="sample", limit=2)
    for name, run in zip(names[1:], quantised, strict=True):
        entry = run.catalogue
        assert (entry.name, entry.parent, entry.counterpart) == (name, "de", "bnb4:gpt2")
        assert (entry.focus, entry.languages) == ("monolingual", ("de",))
        assert (run.settings["model.context"], run.identity["quantization"]) == (2000, "nf4")
        assert "bitsandbytes" in run.libraries
        assert run.metrics != full.metrics
    text = cli("compare", "bnb4:de", "de", "--details").stdout
    assert "on cpu in nf4, prompted as plain text, 0 MB of weights" in text
    assert "on cpu in float32" in text
    [file] = [row for row in harness.list("models") if row["name"] == "file"]
    assert file["focus"] == "monolingual"
    with pytest.raises(UserError, match="bnb8: takes hf: models, and file is gguf"):
        harness.open_backend("bnb8:file")


def test_a_model_that_is_too_large_can_fit_in_four_bits(model, monkeypatch):
    """Only its configuration is read."""
    sizes = {"hidden_size": 4096, "intermediate_size": 11008, "num_hidden_layers": 32}
    transformers.LlamaConfig(**sizes).save_pretrained(model)
    monkeypatch.setattr(hardware, "total_memory", lambda _: 8 * hardware.GB)
    with pytest.raises(UserError, match="a quantised or smaller model"):
        open_hf(model)
    assert 4e9 < harness.open_backend(f"bnb4:{model}").identity()["weight_bytes"] < 5e9


@pytest.mark.slow
def test_no_kernel_is_fetched_from_the_hub(monkeypatch):
    monkeypatch.delenv("USE_HUB_KERNELS", raising=False)
    code = (
        "import kernels, torch; kernels.get_kernel = lambda *_, **__: exit('fetched')\n"
        "import transformers.integrations.hub_kernels as hub\n"
        "hub._kernels_kernelize = lambda *_, **__: exit('fetched on a GPU')\n"
        "from support.training import adapt, save_model, write_task\n"
        "adapt(write_task(), save_model(), steps=1)"
    )
    monkeypatch.setenv("PYTHONPATH", str(REPOSITORY / "tests"))
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "kernel" not in done.stderr
