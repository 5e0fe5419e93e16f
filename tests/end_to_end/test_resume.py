import signal
import sqlite3
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from support import HARNESS, json_lines, tiny

RUN = ["run", "--task", "germeval_roles", "--split", "sample", "--model", "hf:model"]
RUN += ["--set", "model.batch_size=1", "--set", "shots=0"]
REQUESTS = 17


def cached():
    address = "file:cache/replies-v1.sqlite?mode=ro"
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(address, uri=True)) as cache:
        return cache.execute("SELECT count(*) FROM replies").fetchone()[0]
    return 0


def stop_after_one_more_reply(how):
    before = cached()
    with subprocess.Popen(
        [*HARNESS, *RUN],
        stderr=subprocess.PIPE,
        text=True,
        # A background job inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while cached() <= before and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(how)
        return process.communicate()[1], process.returncode


@pytest.mark.slow
def test_a_run_resumes_after_ctrl_c_and_kill_with_the_same_result(tmp_path):
    tiny.save(tmp_path / "model")
    message, status = stop_after_one_more_reply(signal.SIGINT)
    assert (message, status) == ("harness: Interrupted. The same command goes on from here.\n", 130)
    assert stop_after_one_more_reply(signal.SIGKILL)[1] == -signal.SIGKILL
    assert 2 <= cached() < REQUESTS
    assert not list(Path("results/runs").iterdir())
    resumed = json_lines(*RUN, PYTHONHASHSEED="1")
    assert cached() == REQUESTS
    # The id is a digest of every prompt and reply.
    assert resumed == json_lines(*RUN, HARNESS_CACHE="c", HARNESS_RESULTS="r", PYTHONHASHSEED="2")
