import json

import peft
import pytest
import torch

import harness
from harness import Generate, LogProbability, UserError
from support import tiny
from support.backends import likelihoods, open_hf, texts
from support.servers import closed_port, hub_with, serving, using_hub_at

WRITING = [Generate(prompt, max_tokens=8) for prompt in ("Die Bahn<neu>", "Der Wald kann nicht")]
SCORING = [LogProbability("Die Bahn", continuation=" sagt<neu>")]


def adapt(base, folder, seed=1, new_token=False, resize=False, **lora):
    """Saves a random adapter in `folder`, and returns the folder of the merged model."""
    model, tokenizer = tiny.load(base)
    torch.manual_seed(seed)
    if new_token:
        tokenizer.add_tokens(["<neu>"])
        tokenizer.save_pretrained(folder)
    if resize:
        model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    config = peft.LoraConfig(target_modules=["q_proj", "v_proj"], init_lora_weights=False, **lora)
    adapted = peft.get_peft_model(model, config)
    adapted.save_pretrained(folder)
    merged = folder.with_name(f"{folder.name}-merged")
    adapted.merge_and_unload().save_pretrained(merged)
    tokenizer.save_pretrained(merged)
    return merged


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Setting `save_embedding_layers`")
@pytest.mark.parametrize(
    ("rows", "how"),
    [
        pytest.param(0, {}, id="plain"),
        pytest.param(0, {"new_token": True, "resize": True}, id="added token"),
        pytest.param(
            0,
            {"new_token": True, "resize": True, "modules_to_save": ["embed_tokens", "lm_head"]},
            id="added token, trained embeddings",
        ),
        pytest.param(40, {"new_token": True}, id="added token in a spare row"),
        pytest.param(40, {"new_token": True, "resize": True}, id="spare rows cut off"),
    ],
)
def test_an_adapter_answers_as_its_merged_model(tmp_path, rows, how):
    base = tiny.save(tmp_path / "base", vocab_size=len(tiny.tokenizer()) + rows)
    merged = open_hf(adapt(base, tmp_path / "adapter", **how))
    adapter = open_hf(tmp_path / "adapter")
    assert texts(adapter, WRITING) == texts(merged, WRITING) != texts(open_hf(base), WRITING)
    assert likelihoods(adapter, SCORING) == pytest.approx(likelihoods(merged, SCORING), abs=1e-4)


def test_each_stage_can_have_its_own_adapter(tmp_path):
    base = tiny.save(tmp_path / "base")
    models = {
        "cues": adapt(base, tmp_path / "a"),
        "roles": adapt(base, tmp_path / "b", 2),
        "": base,
    }
    requests = [Generate("Die Bahn", stage=stage, max_tokens=8) for stage in models]
    expected = [texts(open_hf(models[request.stage]), [request])[0] for request in requests]
    assert texts(open_hf(base, adapters={"cues": "a", "roles": "b"}), requests) == expected
    assert len(set(expected)) == 3


def test_a_misspelt_stage_is_refused(tmp_path):
    adapt(tiny.save(tmp_path / "base"), tmp_path / "a")
    with pytest.raises(UserError, match="Did you mean 'cues'"):
        harness.run(
            "germeval_cues", "hf:base", split="sample", settings={"model.adapters.cue": "a"}
        )


@pytest.mark.parametrize("layers", [1, 3])
def test_an_adapter_for_another_base_is_refused(tmp_path, layers):
    adapt(tiny.save(tmp_path / "base"), tmp_path / "adapter")
    tiny.save(tmp_path / "base", num_hidden_layers=layers)
    with pytest.raises(UserError, match="does not fit its base model"):
        texts(open_hf("adapter"), WRITING)


def test_a_missing_base_is_named(tmp_path):
    (tmp_path / "adapter").mkdir()
    settings = {"base_model_name_or_path": "/no/such/base"}
    (tmp_path / "adapter/adapter_config.json").write_text(json.dumps(settings))
    with pytest.raises(UserError, match=r"adapter_config\.json: /no/such/base is neither"):
        open_hf("adapter")


def test_a_stage_adapter_of_another_base_of_the_same_shape_is_refused(tmp_path):
    adapt(tiny.save(tmp_path / "other", seed=5), tmp_path / "adapter")
    with pytest.raises(UserError, match=r"was trained on .*other"):
        open_hf(tiny.save(tmp_path / "base"), adapters={"cues": "adapter"})


def test_an_adapter_without_weights_is_refused_on_opening(tmp_path):
    adapt(tiny.save(tmp_path / "base"), tmp_path / "adapter")
    (tmp_path / "adapter/adapter_model.safetensors").unlink()
    with pytest.raises(UserError, match="adapter holds no"):
        open_hf("base", adapters={"roles": "adapter"})


def test_an_adapter_from_the_hub_runs_again_without_it(tmp_path, monkeypatch):
    def run(address):
        with using_hub_at(address):
            return harness.run("germeval_cues", "hf:a/b", split="sample", limit=1)

    adapt(tiny.save(tmp_path / "base"), tmp_path / "adapter")
    with serving(hub_with("a/b", tmp_path / "adapter")) as (address, _):
        first = run(address)
    monkeypatch.setenv("HARNESS_CACHE", "empty")
    assert run(closed_port()) == first
