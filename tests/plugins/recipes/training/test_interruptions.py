import math
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

import harness
from harness.store import known_models
from harness_plugins.recipes.training.adapter_trainers import CausalTrainer
from support import HARNESS
from support.servers import closed_port
from support.training import adapt, save_model, weights_of, write_task

pytestmark = pytest.mark.slow

EXACT = {"learning_rate": 0.01, "batch_size": 4, "model.dtype": "float32"}


def command(task, model, settings):
    words = ["adapt", "--task", task, "--model", model, "--recipe", "lora", "--name", "new"]
    return words + [f"--set={key}={value}" for key, value in settings.items()]


def test_a_killed_training_resumes_to_the_same_weights(caplog):
    task, model, settings = write_task(train=120), save_model(), EXACT | {"steps": 30}
    with subprocess.Popen([*HARNESS, *command(task, model, settings)]) as process:
        while not any(Path("results").rglob("checkpoint-6")) and process.poll() is None:
            time.sleep(0.005)
        with pytest.raises(harness.UserError, match="Another command is making new"):
            adapt(task, model, **settings)
        process.kill()
    assert "new" not in known_models()
    resumed, whole = adapt(task, model, **settings), adapt(task, model, "whole", **settings)
    assert caplog.text.count("oing on from step") == 1
    assert resumed.curves == whole.curves
    torch.testing.assert_close(weights_of("new"), weights_of("whole"), atol=0, rtol=0)
    assert not list(Path("results").rglob("checkpoint-*"))


def test_a_loss_that_turns_nan_stops_and_keeps_the_last_good_checkpoint(monkeypatch):
    task, model, sound = write_task(), save_model(), CausalTrainer.compute_loss

    def spoilt(trainer, *given, **named):
        return sound(trainer, *given, **named) * (math.nan if trainer.state.global_step == 5 else 1)

    monkeypatch.setattr(CausalTrainer, "compute_loss", spoilt)
    with pytest.raises(harness.UserError, match="NaN or infinite at step 6") as stopped:
        adapt(task, model, steps=20)
    kept = re.search(r"checkpoint is (.*checkpoint-4)\. ", str(stopped.value))[1]
    assert harness.run(task, f"hf:{kept}", limit=1).identity["adapter"]
    assert "new" not in known_models()


def test_two_processes_train_what_one_does():
    task, model = write_task(train=120), save_model()
    settings = EXACT | {"steps": 4, "dropout": 0}
    launch = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--multi_gpu",
        "--num_processes=2",
    ]
    launch += [
        "--main_process_ip=127.0.0.1",
        f"--main_process_port={closed_port().rpartition(':')[2]}",
    ]
    done = subprocess.run(
        [*launch, "-m", "harness", *command(task, model, settings | {"model.device": "cpu"})],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (done.returncode, done.stdout.count("Score it with")) == (0, 1), done.stderr
    [two], one = known_models()["new"].adaptations, adapt(task, model, "one", **settings)
    assert two.cost.hardware.startswith("2 CPU threads")
    for of_two, of_one in zip(two.curves["all"].points, one.curves["all"].points, strict=True):
        assert dict(of_two) == pytest.approx(dict(of_one), abs=1e-3)
