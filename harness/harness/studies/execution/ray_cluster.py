"""Workers on a Ray cluster, which share no disk with the caller or with each other."""

import logging
import os
import socket
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import ray
from filelock import FileLock
from ray.exceptions import RayActorError, RayError, RayTaskError

from harness.recipes.api import systems_by_fingerprint
from harness.records.catalogue import USER_FILE
from harness.store import systems
from harness.store.catalogue import known_models
from harness.studies.execution.jobs import Adapt, Failed, Job, JobRunner, Made, Outcome, Ping
from harness.studies.execution.local import Worker
from harness.studies.plan import Plan
from harness.util.errors import DiskError, UserError
from harness.util.hashing import digest
from harness.util.paths import cache_folder, results_folder
from harness.util.terminal import log_in_lines

CONNECT_SECONDS = 10


@contextmanager
def cluster_workers(address: str, plan: Plan) -> Iterator[list[Worker]]:
    """Yields a worker for each GPU, or on a cluster without any, for each node."""
    _connect(address)
    try:
        paths = (path.absolute() for path in (*plan.task_files, USER_FILE))
        files = ray.put({path: path.read_bytes() for path in paths if path.is_file()})
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        on_gpus = [
            {"num_gpus": 1, "num_cpus": node.get("CPU", 0) // node["GPU"]}
            for node in nodes
            for _ in range(int(node.get("GPU", 0)))
        ]
        on_cpus = [{"num_cpus": node["CPU"]} for node in nodes if node.get("CPU")]
        if not (shares := on_gpus or on_cpus):
            raise UserError(f"The Ray cluster at {address} has no CPUs or GPUs.")
        yield [_Actor(share, files) for share in shares]
    finally:
        ray.shutdown()


def _connect(address: str) -> None:
    """Join a running cluster. This refuses the addresses for which Ray would start a new one."""
    try:
        if address != "auto":
            parts = urlsplit(address if "://" in address else f"//{address}")
            if not (parts.hostname and parts.port):
                raise ValueError("give HOST:PORT, ray://HOST:PORT or auto")
            # Ray would go on trying for minutes.
            socket.create_connection((parts.hostname, parts.port), CONNECT_SECONDS).close()
        ray.init(address, logging_level=logging.ERROR)
    except (OSError, ValueError, RayError) as error:
        raise UserError(f"Cannot join a Ray cluster at {address}: {error}.") from None


class _Actor(Worker):
    """The caller's side: it sends the systems that a job needs, and stores one that was made."""

    def __init__(self, share: Mapping[str, float], files: Any) -> None:
        self._share, self._files = share, files
        self._node: Any = None
        self._sent: set[str] = set()

    def start(self, job: Job) -> Future[Any]:
        if self._node is None:
            caller = digest(socket.gethostname(), str(results_folder().absolute()))[:12]
            actor: Any = ray.remote(_Node)
            self._node = actor.options(**self._share).remote(caller, Path.cwd(), self._files)
            self._sent = set()
        needed = _systems_in(job) - self._sent
        self._sent |= needed
        parcels = {name: systems.packed(name) for name in needed}
        started: Future[Any] = self._node.do.remote(job, parcels).future()
        return started

    def finish(self, done: Future[Any]) -> Outcome | None:
        outcome: Outcome
        try:
            outcome, parcel = done.result()
        except RayError as error:
            self.close()
            never_began = isinstance(error, RayActorError) and error.actor_init_failed
            has_raised = never_began or isinstance(error, RayTaskError)
            return Failed(str(error).strip().splitlines()[-1]) if has_raised else None
        # Another node may have made the same meanwhile, and then the first stays.
        stored = systems_by_fingerprint().values() if parcel else ()
        if isinstance(outcome, Made) and parcel and outcome.name not in stored:
            systems.check_name(outcome.name, ())
            systems.unpack(outcome.name, parcel)
            self._sent.add(outcome.name)
        return outcome

    def close(self) -> None:
        if self._node is not None:
            ray.kill(self._node)
        self._node = None


class _Node:
    """The cluster's side. It has a store in its cache, so that checkpoints outlast it."""

    def __init__(self, caller: str, folder: Path, files: Mapping[Path, bytes]) -> None:
        home = (cache_folder() / "workers" / caller).absolute()
        os.environ["HARNESS_RESULTS"] = str(home / "results")
        log_in_lines()
        self._runner, self._lock = JobRunner(), FileLock(home / "lock")
        # The caller's folders are repeated below ours, so that relative paths hold.
        mirror = home / f"files-{digest([(str(p), files[p].hex()) for p in sorted(files)])[:12]}"
        with self._lock:
            for path, content in files.items():
                if not (copy := _below(mirror, path)).exists():
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    (home / "draft").write_bytes(content)
                    (home / "draft").replace(copy)
        _below(mirror, folder).mkdir(parents=True, exist_ok=True)
        os.chdir(_below(mirror, folder))

    def do(self, job: Job, parcels: Mapping[str, bytes]) -> tuple[Outcome, bytes | None]:
        try:
            with self._lock:
                for name, parcel in parcels.items():
                    systems.unpack(name, parcel)
            outcome = self._runner.do(job)
        except DiskError as error:
            return Failed(f"On {socket.gethostname()}: {error}"), None
        if isinstance(job, Adapt) and isinstance(outcome, Made):
            is_new = outcome.name not in job.stored.values()
            return outcome, systems.packed(outcome.name) if is_new else None
        return outcome, None


def _below(mirror: Path, path: Path) -> Path:
    return mirror.joinpath(*Path(os.path.normpath(path)).parts[1:])


def _systems_in(job: Job) -> set[str]:
    """The job's model, and any other that it needs, such as a writer or a judge."""
    if isinstance(job, Ping):
        return set()
    model, settings = (
        (job.adapt_step.model, job.adapt_step.settings)
        if isinstance(job, Adapt)
        else (job.model, job.cell.all_settings)
    )
    adapted = {name: e.adaptations for name, e in known_models().items() if e.adaptations}
    of_model = (value for made in adapted.get(model, ()) for value in made.settings.values())
    named = [value for value in (model, *settings.values(), *of_model) if isinstance(value, str)]
    return {text.rpartition(":")[2] for text in named} & adapted.keys()
