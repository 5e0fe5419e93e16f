"""One timed run of one contestant, in a new process with empty caches."""

import math
import multiprocessing
import os
import resource
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import tqdm


class Setup(NamedTuple):
    model: str
    device: str
    dtype: str
    threads: int
    gguf: str | None
    folder: Path

    @property
    def settings(self):
        return {"model.device": self.device, "model.dtype": self.dtype}


class Work(NamedTuple):
    requests: list
    prompts: list[str]
    """As the model sees them."""
    ids: list[tuple[list[int], list[int]]]
    """The tokens of each prompt, and of its continuation if it has one."""


class Trial(NamedTuple):
    seconds: float
    megabytes: float = math.nan
    outputs: list | None = None


def trial(contestant, work, setup, setting=None, give_up_after=None):
    """A trial that is given up, or runs out of memory, takes infinitely long."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(
        target=_compete, args=(theirs, contestant, work, setup, setting)
    )
    process.start()
    theirs.close()
    try:
        if (result := ours.recv()) == "ready":
            result = ours.recv() if ours.poll(give_up_after) else Trial(math.inf)
        if isinstance(result, Exception):
            raise result
        process.join(timeout=0 if result.outputs is None else 30)
        return result
    finally:
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
        process.kill()
        process.join()


def _compete(pipe, contestant, work, setup, setting):
    with (
        tempfile.TemporaryDirectory(dir=setup.folder) as cache,
        Path(os.devnull).open("w") as silence,
    ):
        os.environ |= {"HARNESS_CACHE": cache, "OMP_NUM_THREADS": str(setup.threads)}
        if setup.device == "cpu":
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        # Else the lock that tqdm makes is reported as leaked when a trial is given up.
        tqdm.tqdm.set_lock(threading.RLock())
        for stream in (sys.stdout, sys.stderr):
            os.dup2(silence.fileno(), stream.fileno())
        try:
            with contestant(work, setup, setting) as run:
                pipe.send("ready")
                started = time.perf_counter()
                outputs = run()
                seconds = time.perf_counter() - started
            result = Trial(seconds, _peak_megabytes(), outputs)
        except Exception as error:
            is_too_large = "out of memory" in str(error)
            name = contestant.__name__
            result = Trial(math.inf) if is_too_large else RuntimeError(f"{name}: {error!r}")
    pipe.send(result)


def _peak_megabytes():
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        return torch.cuda.max_memory_allocated() / 1e6
    # Not getrusage for this process, which would count the memory of its parent too.
    own = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    return max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) * 1024 / 1e6
