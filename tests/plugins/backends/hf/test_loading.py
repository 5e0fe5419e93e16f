import json
import os

import pytest
import torch
import transformers

import harness
from harness import Generate, LogProbability, UserError
from harness_plugins.backends.hf import hardware, weights
from harness_plugins.backends.local import files
from support import tiny
from support.backends import likelihoods, open_hf, texts


def run(model, **settings):
    return harness.run("germeval_cues", model, split="sample", limit=3, settings=settings)


def test_a_second_run_loads_no_weights(tmp_path, monkeypatch):
    tiny.save(tmp_path / "model")
    first = run("hf:model")
    monkeypatch.delattr(weights, "load")
    assert run("hf:model") == first
    assert harness.show(run("hf:model", **{"model.batch_size": 1})) == harness.show(first)


@pytest.mark.slow
def test_changed_weights_get_no_old_reply_even_with_the_old_date(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "WORTH_REMEMBERING_BYTES", 0)
    file = tiny.save(tmp_path / "model") / "model.safetensors"
    before, state = harness.show(run("hf:model")), file.stat()
    file.write_bytes((tiny.save(tmp_path / "other", seed=1) / file.name).read_bytes())
    os.utime(file, ns=(state.st_atime_ns, state.st_mtime_ns))
    assert harness.show(run("hf:model")) == harness.show(run("hf:other")) != before


@pytest.mark.parametrize("option", [{"dtype": "bfloat16"}, {"chat": False}, {"think": True}])
def test_a_setting_that_can_change_replies_changes_the_identity(tmp_path, option):
    folder = tiny.save(tmp_path / "model", words=tiny.tokenizer(chat=tiny.CHAT))
    assert open_hf(folder, **option).identity() != open_hf(folder).identity()


@pytest.mark.slow
def test_a_small_context_costs_examples_and_is_counted(tmp_path):
    tiny.save(tmp_path / "model")
    assert run("hf:model").counts["truncated"] == 0
    assert run("hf:model", **{"model.context": 220}).counts["truncated"] == 3
    with pytest.raises(UserError, match="which is 20 tokens"):
        run("hf:model", **{"model.context": 20})
    with pytest.raises(UserError, match="only 4096 positions"):
        run("hf:model", **{"model.context": 5000})


@pytest.mark.parametrize(
    ("device", "saved_as", "gigabytes", "expected"),
    [
        ("cpu", torch.bfloat16, 64, torch.float32),
        ("cpu", torch.float16, 24, torch.bfloat16),
        ("cuda", torch.bfloat16, 80, torch.bfloat16),
        ("cuda", torch.float16, 80, torch.float16),
        ("cuda", torch.float32, 80, torch.float32),
        ("cuda", torch.float32, 24, torch.bfloat16),
    ],
)
def test_the_number_format_of_a_7b_model(monkeypatch, device, saved_as, gigabytes, expected):
    monkeypatch.setattr(hardware, "find_device", torch.device)
    monkeypatch.setattr(hardware, "total_memory", lambda _: gigabytes * hardware.GB)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    assert hardware.place("model", sized(7), saved_as, device, "auto").dtype == expected


def test_half_precision_weights_run_in_float32_on_a_cpu(tmp_path):
    folder = tiny.save(tmp_path / "model")
    tiny.load(folder)[0].to(torch.bfloat16).save_pretrained(folder)
    assert run("hf:model", **{"model.device": "cpu"}).identity["dtype"] == "float32"


def change_config(**changes):
    def change(folder):
        path = folder / "config.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    return change


def add_a_token(folder):
    tokenizer = tiny.load(folder)[1]
    tokenizer.add_tokens(["Frage"])
    tokenizer.save_pretrained(folder)


def keep_no_output_layer(folder):
    transformers.AutoModel.from_pretrained(folder).save_pretrained(folder)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "config.json").unlink(), "has no config.json"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "has no tokenizer"),
        (lambda folder: (folder / "model.safetensors").unlink(), "holds no .safetensors"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "cannot be loaded"),
        (change_config(model_type="bert"), "cannot write text"),
        (change_config(model_type="own", auto_map={"AutoConfig": "a.B"}), "needs remote code"),
        (change_config(intermediate_size=128), "lacks weights of the right shape"),
        (lambda folder: (folder / "chat_template.jinja").write_text("{% for"), "model.chat=false"),
        (add_a_token, "token 'Frage', but model has no embedding"),
        (keep_no_output_layer, "lacks weights.*lm_head"),
    ],
)
def test_an_unusable_folder_is_refused(tmp_path, damage, message):
    damage(tiny.save(tmp_path / "model"))
    with pytest.raises(UserError, match=message):
        texts(open_hf("model"), [Generate("Frage")])


def test_a_device_that_is_not_there_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"no device 'cuda:99'\. It has: .*cpu"):
        open_hf(tiny.save(tmp_path / "model"), device="cuda:99")


def test_weights_that_change_before_they_are_loaded_are_refused(tmp_path):
    backend = open_hf(tiny.save(tmp_path / "model"))
    tiny.save(tmp_path / "model", seed=1)
    with pytest.raises(UserError, match="changed during the run"):
        texts(backend, [Generate("?")])


@pytest.mark.parametrize("architecture", ["llama", "t5"])
def test_nan_is_never_taken_for_an_answer(tmp_path, architecture):
    model, _ = tiny.load(tiny.save(tmp_path / "model", architecture))
    model.lm_head.weight.data[5, 0] = torch.nan
    model.save_pretrained("model")
    with pytest.raises(UserError, match="computes NaN"):
        texts(open_hf("model"), [Generate("?")])
    with pytest.raises(UserError, match="computes NaN"):
        likelihoods(open_hf("model"), [LogProbability("?", continuation=" Ja")])


@pytest.mark.parametrize(("billions", "device_map"), [(7, "cuda:0"), (13, "auto")])
def test_a_model_is_spread_over_gpus_only_if_one_is_too_small(monkeypatch, billions, device_map):
    monkeypatch.setattr(hardware, "find_device", torch.device)
    monkeypatch.setattr(hardware, "total_memory", lambda d: (25 if d.index == 0 else 50) * 10**9)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    placement = hardware.place("model", sized(billions), None, "cuda", "auto")
    assert (placement.device_map, placement.dtype) == (device_map, torch.bfloat16)
    assert placement.batch_bytes > hardware.GB


def sized(billions):
    return lambda dtype: billions * 10**9 * dtype.itemsize
