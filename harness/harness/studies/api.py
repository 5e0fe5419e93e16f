"""The function behind `harness study`: a grid of runs from one file."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from os import PathLike

from harness.records.run import Run
from harness.store.store import Store
from harness.studies.execution.local import Worker, local_workers
from harness.studies.execution.scheduler import Failure, Finished, Schedule
from harness.studies.plan import Plan, read_plan
from harness.studies.results import Findings, findings_of
from harness.util.errors import UserError, not_installed
from harness.util.paths import user_path

MAX_WORKERS = 256

log = logging.getLogger("harness")


@dataclass(frozen=True)
class Study:
    """The outcome of a study: its runs, its comparisons on each benchmark, and its failures."""

    runs: list[Run]
    findings: list[Findings]
    failures: list[Failure]


def plan_study(file: str | PathLike[str], *, on_a_cluster: bool = False) -> Plan:
    """Check a study file, without a download, and return its cells."""
    plan = read_plan(path := user_path(file))
    for written in sorted(plan.paths):
        if on_a_cluster and not user_path(written).is_absolute():
            raise UserError(
                f"{path}: on a cluster, {written} must be an absolute path on each node."
            )
        if not on_a_cluster and not user_path(written).exists():
            raise UserError(f"{path}: there is no file or folder {written}.")
    return plan


def study(
    file: str | PathLike[str],
    *,
    workers: int = 0,
    ray: str | None = None,
    fresh: bool = False,
) -> Study:
    """Adapt and run all that a study file lists and the store lacks, and compare the runs.

    With no `workers`, this process does the work. `ray` is the address of a Ray cluster. `fresh`
    runs every cell again, without the cache.
    """
    if not 0 <= workers <= MAX_WORKERS:
        raise UserError(f"There can be 0 to {MAX_WORKERS} workers, not {workers}.")
    if ray is not None and workers > 1:
        raise UserError("Give --workers or --ray. A cluster has a worker for each GPU or node.")
    plan = plan_study(file, on_a_cluster=ray is not None)
    Store().check_writable()
    ends = []
    with _workers(workers, ray, plan) as hired, ExitStack() as stack:
        opened = [stack.enter_context(closing(one)) for one in hired]
        for end in Schedule(plan, opened, fresh=fresh):
            ends.append(end)
            log.warning("%d of %d: %s", len({e.cell for e in ends}), len(plan.cells), _news(end))
    place = {cell: number for number, cell in enumerate(plan.cells)}
    ends.sort(key=lambda end: place[end.cell])
    finished = [end for end in ends if isinstance(end, Finished)]
    failures = [end for end in ends if isinstance(end, Failure)]
    return Study([end.run for end in finished], findings_of(finished), failures)


def _news(end: Finished | Failure) -> str:
    if isinstance(end, Failure):
        return f"{end.cell} failed: {end.cause}"
    score = end.run.metrics.get(end.run.headline)
    scored = f": {end.run.headline} {score.value:.4f}" if score else ""
    return f"{end.cell}{scored}{'' if end.is_new else ', as stored'}."


@contextmanager
def _workers(count: int, ray: str | None, plan: Plan) -> Iterator[list[Worker]]:
    if ray is None:
        yield local_workers(count)
        return
    if not find_spec("ray"):
        raise not_installed("--ray", "ray", "vernacular-harness[ray]")
    from harness.studies.execution.ray_cluster import cluster_workers

    with cluster_workers(ray, plan) as workers:
        yield workers
