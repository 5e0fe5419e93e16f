import os
import random
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import psutil
import pytest

from harness.studies.execution.local import share_of
from support import HARNESS, cli
from support.studies import SUMS, contents, with_toys, write_study, write_sums

ONE_RUN = 'tasks = "sums.toml"\nmodels = "slow:60"'


@pytest.fixture
def environment(tmp_path):
    write_sums()
    write_study(SUMS)
    return with_toys(tmp_path)


def own(name):
    return {"HARNESS_RESULTS": name, "HARNESS_CACHE": f"{name}-cache"}


def finish(name, *arguments, **environment):
    done = cli("study", "study.toml", *arguments, **own(name), **environment)
    assert done.returncode == 0, done.stderr
    return done


def start(name, *arguments, **environment):
    return subprocess.Popen(
        [*HARNESS, "study", "study.toml", *arguments],
        env=os.environ | own(name) | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A background job inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def answered():
    lines = Path("answered").read_text().splitlines() if Path("answered").exists() else []
    return [tuple(map(int, line.split())) for line in lines]


@pytest.mark.slow
def test_two_workers_store_what_one_does_though_one_is_killed(environment, monkeypatch):
    write_sums(examples=20)
    alone = finish("one", **environment)
    Path("die-at-7").write_text("once")
    both = finish("two", "--workers=2", **environment)
    assert "A worker died" in both.stderr
    assert both.stdout == alone.stdout
    assert contents(monkeypatch, "two") == contents(monkeypatch, "one")


@pytest.mark.slow
def test_a_large_run_is_shared_out_and_no_example_is_asked_twice(environment, monkeypatch):
    write_study(ONE_RUN)
    finish("two", "--workers=2", PAUSE="0.05", **environment)
    assert sorted(Counter(pid for pid, _ in answered()).values()) == [60, 60]
    assert sorted(number for _, number in answered()) == list(range(120))
    finish("one", "--workers=0", **environment)
    assert contents(monkeypatch, "two") == contents(monkeypatch, "one")


@pytest.mark.slow
def test_two_workers_that_are_asked_for_one_system_make_it_once(environment):
    write_study(f'{ONE_RUN}\nlimit = 2\nrecipes = "memorise"\n[[grid]]\n[[grid]]\nseeds = [0]')
    finish("two", "--workers=2", PAUSE="0.1", **environment)
    assert len(list(Path("two/systems").glob("slow-*"))) == 1


@pytest.mark.slow
def test_a_cell_that_kills_every_worker_fails_alone(environment):
    write_study('tasks = "sums.toml"\nmodels = ["slow:60", "knows:40"]')
    Path("die-at-3").write_text("always")
    done = cli("study", "study.toml", **environment)
    assert done.returncode == 1
    assert "Failed: slow:60 on sums.toml: Its worker died 3 times" in done.stderr.splitlines()[-1]
    assert "knows:40" in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_workers_end_with_the_study(environment, how):
    write_study(ONE_RUN)
    study = start("results", "--workers=2", PAUSE="2", **environment)
    while not answered():
        assert study.poll() is None
        time.sleep(0.05)
    children = psutil.Process(study.pid).children()
    # A terminal sends Ctrl-C to all of them.
    (os.killpg if how == signal.SIGINT else os.kill)(study.pid, how)
    _, said = study.communicate()
    assert len(children) >= 2
    assert len(answered()) < 30
    assert "Traceback" not in said
    assert (study.returncode == 130) == (how == signal.SIGINT)


@pytest.mark.slow
def test_a_study_killed_at_twenty_moments_ends_as_one_left_alone(environment, monkeypatch):
    write_sums(examples=10)
    finish("alone", "--workers=0", **environment)
    chance, kills, stores = random.Random(0), 0, ["killed"]
    while kills < 20:
        study = start(stores[-1], f"--workers={int(kills % 4 == 0)}", PAUSE="0.005", **environment)
        # From a cell on that is new to it, so that no kill is spent on starting up.
        while "as stored" in (line := study.stderr.readline()) or "Next" in line:
            if "Next" in line and chance.random() < 0.2:
                break
        time.sleep(chance.uniform(0, 0.2))
        study.kill()
        study.communicate()
        kills += study.returncode == -signal.SIGKILL
        if not line:
            stores.append(f"killed-{len(stores)}")
    finish(stores[-1], **environment)
    for store in stores:
        assert contents(monkeypatch, store) == contents(monkeypatch, "alone")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("workers", "gpus", "shares"),
    [(2, "ab", ["a", "b"]), (2, "abcde", ["a,c,e", "b,d"]), (3, "ab", ["a", "b", "a"])],
)
def test_workers_share_cores_and_gpus(workers, gpus, shares, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert [share_of(number, workers, 6, list(gpus)) for number in range(workers)] == [
        {"OMP_NUM_THREADS": str(6 // workers), "TTY_COMPATIBLE": "0", "CUDA_VISIBLE_DEVICES": share}
        for share in shares
    ]
