"""Runs with known scores, and the board's servers."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import harness
from support import HARNESS
from support.servers import closed_port, wait_until_up

HOSTILE = (
    "=1+1 <script>document.title='ran'</script> ![](/fetched.png) <img src=/fetched.png> $x$ *é* 中"
)
CATALOGUE = """
[mono]
source = "knows:20"
focus = "monolingual"
languages = ["de"]
counterpart = "multi"
size = 7_000_000_000
[multi]
source = "knows:5"
focus = "multilingual"
size = 100_000_000
"""


def write_task(language="de"):
    """The backend `knows:N` gets its first N rows right, and two more with each shot."""
    Path("t.csv").write_text("q,a\n" + "".join(f"{n},a{n}\n" for n in range(30)))
    Path("train.csv").write_text("q,a\n" + "".join(f"{n},a{n}\n" for n in range(90, 99)))
    data = 'data = { test = "t.csv", train = "train.csv" }'
    Path("t.toml").write_text(f'language = "{language}"\n{data}\nprompt = "{{q}}"\ntarget = "a"')
    Path("models.toml").write_text(CATALOGUE)
    return "t.toml"


def edit(file, old, new):
    text = Path(file).read_text("utf-8")
    assert old in text
    Path(file).write_text(text.replace(old, new), "utf-8")


def append(file, text):
    Path(file).write_text(Path(file).read_text("utf-8") + text, "utf-8")


def scored(task, name, outputs, **how):
    rows = (json.dumps({"id": id, "output": output}) for id, output in outputs.items())
    Path("outputs.jsonl").write_text("\n".join(rows))
    return harness.score(task, "outputs.jsonl", name, **how)


@contextmanager
def served(*command, **how):
    """Yields the address and the process."""
    address = closed_port()
    arguments = [*HARNESS, *command, "--port", address.rpartition(":")[2]]
    with subprocess.Popen(arguments, **how) as server:
        try:
            wait_until_up(server, f"{address}/_stcore/health")
            yield address, server
        finally:
            server.kill()
