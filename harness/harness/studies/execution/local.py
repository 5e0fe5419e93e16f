"""Who does a study's jobs on this machine: this process, or others that it starts."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection
from typing import Any

from harness.studies.execution.jobs import Job, JobRunner, Outcome
from harness.util.terminal import log_in_lines


class Worker(ABC):
    """A process that does one job at a time."""

    @abstractmethod
    def start(self, job: Job) -> Future[Any]: ...

    @abstractmethod
    def finish(self, done: Future[Any]) -> Outcome | None:
        """The outcome, or None if the worker died. Its next job then starts it anew."""

    @abstractmethod
    def close(self) -> None: ...


def local_workers(count: int) -> list[Worker]:
    if count <= 1:
        return [_Process({}) if count else _ThisProcess()]
    usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    cores, gpus = len(usable) or os.cpu_count() or 1, _gpus()
    return [_Process(share_of(number, count, cores, gpus)) for number in range(count)]


def share_of(number: int, count: int, cores: int, gpus: Sequence[str]) -> dict[str, str]:
    """Return the environment variables that give one worker its share of the cores and GPUs."""
    threads = os.environ.get("OMP_NUM_THREADS") or str(max(1, cores // count))
    own = gpus[number % len(gpus) :: count] if gpus else ()
    # Several bars would draw over each other, so progress comes in lines.
    shared = {"OMP_NUM_THREADS": threads, "TTY_COMPATIBLE": "0"}
    return shared | ({"CUDA_VISIBLE_DEVICES": ",".join(own)} if own else {})


def _gpus() -> list[str]:
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [gpu for gpu in visible.replace(" ", "").split(",") if gpu not in ("", "-1")]
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    listed = subprocess.run(query, capture_output=True, text=True)
    return [] if listed.returncode else listed.stdout.split()


class _ThisProcess(Worker):
    def __init__(self) -> None:
        self._runner = JobRunner()

    def start(self, job: Job) -> Future[Outcome]:
        done: Future[Outcome] = Future()
        done.set_result(self._runner.do(job))
        return done

    def finish(self, done: Future[Outcome]) -> Outcome:
        return done.result()

    def close(self) -> None:
        self._runner.clear()


class _Process(Worker):
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._pool: ProcessPoolExecutor | None = None

    def start(self, job: Job) -> Future[Outcome]:
        if self._pool:
            with suppress(BrokenProcessPool):
                return self._pool.submit(_do, job)
            self.close()
        # CUDA does not survive a fork.
        context = multiprocessing.get_context("spawn")
        theirs, self._lifeline = context.Pipe(duplex=False)
        self._pool = ProcessPoolExecutor(1, context, _settle_in, (self._environment, theirs))
        return self._pool.submit(_do, job)

    def finish(self, done: Future[Outcome]) -> Outcome | None:
        try:
            return done.result()
        except BrokenProcessPool:
            self.close()
            return None

    def close(self) -> None:
        if self._pool:
            self._lifeline.close()
            self._pool.shutdown()
        self._pool = None


def _settle_in(environment: Mapping[str, str], lifeline: Connection) -> None:
    os.environ.update(environment)
    os.dup2(2, 1)
    log_in_lines()
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_the_study() -> None:
        lifeline.poll(None)
        os._exit(0)

    threading.Thread(target=end_with_the_study, daemon=True).start()


@cache
def _runner() -> JobRunner:
    return JobRunner()


def _do(job: Job) -> Outcome:
    return _runner().do(job)
