from pathlib import Path

import pytest

from support import cli, needs, refusal
from support.apart import run_apart
from support.servers import closed_port
from support.studies import SUMS, contents, with_toys, write_study, write_sums

needs("ray", "ray")

# Without these, Ray reports its use, and asks the outside for the machine's address.
QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
# Without this file, the head asks the clouds' metadata addresses where it is.
PROVIDER = "provider: {type: local}"
# Each node has an empty disk of its own in place of the caller's folder.
CLUSTER = """
node() {
    unshare --mount sh -ec '
        mount -t tmpfs none "$CALLER"; cd "$CALLER"
        ray start --num-cpus=1 --num-gpus=0 --object-store-memory=100000000 "$@" >&2
    ' - "$@"
}
ray get-auth-token --generate >/dev/null
node --head --node-ip-address=127.0.0.2 --port=6400 --include-dashboard=false
RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=1 node --node-ip-address=127.0.0.3 --address=127.0.0.2:6400
harness study study.toml --ray 127.0.0.2:6400
harness study alone.toml --ray 127.0.0.2:6400
"""


@pytest.mark.slow
def test_two_nodes_without_a_shared_disk_store_what_one_worker_does(tmp_path, monkeypatch):
    environment, caller = with_toys(tmp_path), tmp_path / "caller"
    caller.mkdir()
    monkeypatch.chdir(caller)
    monkeypatch.setenv("HARNESS_CACHE", str(caller / "cache"))
    write_sums()
    Path("models.toml").write_text('[late]\nsource = "slow:7"')
    studies = [
        write_study(f"{SUMS}limit = 20"),
        write_study('tasks = "sums.toml"\nmodels = "late"', "alone.toml"),
    ]
    alone = [
        cli("study", study, "--workers=0", HARNESS_RESULTS="one", **environment)
        for study in studies
    ]

    (tmp_path / "ray_bootstrap_config.yaml").write_text(PROVIDER)
    (tmp_path / "die-at-7").write_text("once")
    environment |= {"HOME": str(tmp_path), "WATCH": str(tmp_path), "CALLER": str(caller)}
    scratch = "mount -t tmpfs none /dev/shm; export RAY_TMPDIR=/dev/shm PAUSE=0.05\n"
    done = run_apart(scratch + CLUSTER, **environment, **QUIET)

    assert done.returncode == 0, done.stderr
    assert "A worker died" in done.stderr
    assert done.stdout == "".join(one.stdout for one in alone)
    assert contents(monkeypatch, "results") == contents(monkeypatch, "one")
    last_run = (tmp_path / "answered").read_text().splitlines()[-120:]
    assert len({line.split()[0] for line in last_run}) == 2


def test_what_a_cluster_cannot_do_is_one_line():
    write_study('tasks = "germeval_cues"\nmodels = "lexicon"')
    address = closed_port().removeprefix("http://")
    assert f"Cannot join a Ray cluster at {address}" in refusal(
        "study", "study.toml", "--ray", address
    )
    assert "give HOST:PORT" in refusal("study", "study.toml", "--ray", "local")
    write_study('tasks = "germeval_cues"\nmodels = "lexicon"\nsettings.data = "mine"')
    assert "mine must be an absolute path" in refusal("study", "study.toml", "--ray", address)
