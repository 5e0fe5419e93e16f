"""The route of a catalogue name, with a loopback server as the hub."""

import json
import re
import shutil

import pytest
import torch

import harness
from support import json_lines, tiny
from support.servers import COMMIT, closed_port, hub_at, hub_with, serving, using_hub_at

LEOLM = "LeoLM/leo-hessianai-7b"
RUN = ["run", "--task", "germeval_roles", "--split", "sample", "--model", "leolm-7b"]


@pytest.fixture
def llama(tmp_path):
    """As older checkpoints come: pickled weights, spare rows, own code, bare sentencepiece."""
    folder = tiny.save(
        tmp_path / "llama",
        vocab_size=640,
        auto_map={"AutoModelForCausalLM": "own_code.Llama"},
    )
    torch.save(tiny.load(folder)[0].half().state_dict(), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    (folder / "own_code.py").write_text("raise SystemExit('remote code ran')")
    tiny.use_sentencepiece(folder)
    return folder


@pytest.mark.slow
def test_leolm_runs_and_then_repeats_without_the_hub(llama):
    both = [*RUN, "--task", "germeval_full", "--limit", "8"]
    with serving(hub_with(LEOLM, llama)) as (address, asked):
        runs = json_lines(*both, **hub_at(address))
    assert [(run["model"], run["examples"]) for run in runs] == [("leolm-7b", 8)] * 2
    assert f"/{LEOLM}/resolve/{COMMIT}/pytorch_model.bin" in asked
    assert not [path for path in asked if "own_code" in path or "discussions" in path]
    shutil.rmtree("cache")
    assert json_lines(*both, **hub_at(closed_port())) == runs


@pytest.mark.parametrize(
    ("repository", "gated", "changes", "expected"),
    [
        (LEOLM, True, {}, "is gated. Ask for access"),
        ("someone/else", False, {}, "Check the name"),
        (LEOLM, False, {"hidden_size": 2**20, "intermediate_size": 2**21}, "a larger machine"),
        (LEOLM, False, {"model_type": "own"}, "needs remote code"),
    ],
)
def test_a_model_that_cannot_run_is_refused_before_its_weights_are_fetched(
    llama, repository, gated, changes, expected
):
    config = llama / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | changes))
    with (
        serving(hub_with(repository, llama, gated)) as (address, asked),
        using_hub_at(address),
        pytest.raises(harness.UserError, match=expected),
    ):
        harness.run("germeval_roles", "leolm-7b", split="sample")
    assert asked
    assert not [path for path in asked if "pytorch_model" in path]


def refused_by(address):
    with using_hub_at(address), pytest.raises(harness.UserError) as refusal:
        harness.run("germeval_roles", "leolm-7b", split="sample")
    return str(refusal.value)


def test_a_hub_that_cannot_be_reached():
    assert re.match(f"{LEOLM} cannot be reached.*network.*give its path", refused_by(closed_port()))


def test_a_hub_that_denies_access():
    with serving(lambda path: (403, {}, b"")) as (address, _):
        line = refused_by(address)
    assert re.search("denies access .*Check the name.*HF_TOKEN.*give its path", line)
    assert "None" not in line
