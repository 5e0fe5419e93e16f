"""Time and memory of scoring and comparing a task file of 10,000 rows, and of one of 100,000.

Run it on an idle Linux machine: python benchmarks/task_file_scale.py
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TASK = """
data = "test.csv"
prompt = "{question}"
target = "answer"
metrics = ["exact_match", "rouge"]
"""
WORDS = [f"wört{number}" for number in range(500)]
COMMANDS = {
    "score A": "score --task task.toml --predictions a.jsonl --name a",
    "score B": "score --task task.toml --predictions b.jsonl --name b",
    "compare": "compare a b",
}


def write_task(folder: Path, rows: int) -> None:
    """Every row is its own group, and the systems differ on half of them: the slowest case."""
    chance = random.Random(0)

    def sentence() -> str:
        return " ".join(chance.choices(WORDS, k=8))

    answers = [sentence() for _ in range(rows)]
    table = "".join(f"{sentence()},{answer}\n" for answer in answers)
    (folder / "test.csv").write_text(f"question,answer\n{table}", "utf-8")
    (folder / "task.toml").write_text(TASK, "utf-8")
    for system in "ab":
        outputs = (answer if chance.random() < 0.5 else sentence() for answer in answers)
        lines = (json.dumps({"id": n, "output": text}) for n, text in enumerate(outputs, start=1))
        (folder / f"{system}.jsonl").write_text("\n".join(lines), "utf-8")


def measure(folder: Path, command: str) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "harness", *command.split()],
        cwd=folder,
        env=os.environ | {"HARNESS_RESULTS": "results"},
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"harness {command} failed.")
    return time.perf_counter() - started, usage.ru_maxrss / 1000


def main() -> None:
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        write_task(Path(small), 10_000)
        write_task(Path(large), 100_000)
        for name, command in COMMANDS.items():
            (s1, m1), (s2, m2) = measure(Path(small), command), measure(Path(large), command)
            print(
                f"{name}: {s1:.1f} s to {s2:.1f} s ({s2 / s1:.1f} times), "
                f"{m1:.0f} MB to {m2:.0f} MB ({m2 / m1:.1f} times)"
            )


if __name__ == "__main__":
    main()
