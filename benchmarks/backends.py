"""Score, speed and memory of SmolLM2 through each backend, with empty caches.

    python benchmarks/backends.py FILE.gguf [MORE.gguf ...]

The first file is unquantised. `llama-server`, which must be on the PATH, serves it for `api:`.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil

import harness
from harness_tasks.benchmarks.perplexity.corpora import CORPORA

MODEL = "smollm2-135m"
CUES = ["--task", "germeval_cues", "--split", "dev", "--limit", "200"]
TEXT_BYTES = 20_000


def measure(task: list[str], model: str) -> tuple[dict, float, float]:
    """The scores, the whole command's seconds, and its peak memory in MB."""
    command = [sys.executable, "-m", "harness", "run", *task, "--model", model, "--json"]
    with tempfile.TemporaryDirectory() as cache:
        folders = {"HARNESS_CACHE": cache}
        started = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | folders) as process:
            line = process.stdout.read()
            usage = os.wait4(process.pid, 0)[2]
    return json.loads(line), time.perf_counter() - started, usage.ru_maxrss / 1000


def write_text(folder: Path) -> Path:
    """The first German news articles, each a file and so a group."""
    (folder / "text").mkdir()
    size = 0
    for number, text in enumerate(CORPORA["news_de"].read().values()):
        if size < TEXT_BYTES:
            size += (folder / "text" / f"{number}.txt").write_bytes(text.encode())
    print(f"The text has {size} bytes.")
    return folder / "text"


@contextmanager
def llama_server(file: str) -> Iterator[tuple[str, psutil.Process]]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = ["llama-server", "-m", file, "--port", str(port), "-np", "4", "-c", "4096"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(httpx2.TransportError):
                    if httpx2.get(f"http://127.0.0.1:{port}/health").is_success:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1", psutil.Process(server.pid)
        finally:
            server.terminate()


def report(
    model: str, measured: tuple[dict, float, float], peer: tuple[dict, float, float]
) -> None:
    run, seconds, megabytes = measured
    shown = ("cue_f1", "bits_per_byte", "token_perplexity")
    scores = {name: score for name, score in run["metrics"].items() if name in shown}
    ours, theirs = (harness.show(one["run"]) for one in (run, peer[0]))
    pairs = zip(ours, theirs, strict=True)
    same = sum(a.requests[0].reply.strip() == b.requests[0].reply.strip() for a, b in pairs)
    print(
        f"{run['task']} {model} (run {run['run']}): {scores}, "
        f"{same} of {len(ours)} texts as under hf, "
        f"{seconds:.0f} s ({seconds / peer[1]:.2f} of hf), "
        f"{megabytes:.0f} MB ({megabytes / peer[2]:.2f} of hf)",
        flush=True,
    )


def main(files: list[str]) -> None:
    folder = Path(tempfile.mkdtemp())
    os.environ["HARNESS_RESULTS"] = str(folder / "results")
    others = [f"bnb8:{MODEL}", f"bnb4:{MODEL}", *(f"gguf:{file}" for file in files)]
    for task in (["--task", "perplexity", "--set", f"data={write_text(folder)}"], CUES):
        peer = measure(task, MODEL)
        report(MODEL, peer, peer)
        for model in others:
            report(model, measure(task, model), peer)
    with llama_server(files[0]) as (url, server):
        run, seconds, megabytes = measure(CUES, f"api:{MODEL}@{url}")
        report("api:", (run, seconds, megabytes + server.memory_info().rss / 1e6), peer)
    print(f"To compare the runs, set HARNESS_RESULTS={folder / 'results'}")


if __name__ == "__main__":
    main(sys.argv[1:])
