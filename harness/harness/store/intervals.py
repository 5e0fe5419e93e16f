"""Today's intervals for runs that an earlier method gave theirs. The files stay as they are."""

import math
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from harness.records.run import Run
from harness.registry.stored import metric_measures
from harness.stats.intervals import INTERVAL_METHOD, Score, estimate
from harness.store import run_files
from harness.util.cache_files import read_cached, write_cached
from harness.util.errors import DiskError
from harness.util.hashing import digest
from harness.util.paths import cache_folder

Bounds = dict[str, tuple[float | None, float | None]]

_renewed: dict[Path, tuple[Run, Run]] = {}
"""By file: the run as it was read, and as it was handed on."""


def with_todays_intervals(folder: Path, runs: Mapping[Path, Run]) -> list[Run]:
    """The bounds of a folder's runs are kept in the cache, so that each is computed once."""
    older = {path: run for path, run in runs.items() if run.interval_method < INTERVAL_METHOD}
    if new := {
        p: run for p, run in older.items() if p not in _renewed or _renewed[p][0] is not run
    }:
        note = cache_folder() / f"intervals-v{INTERVAL_METHOD}" / digest(str(folder.resolve()))
        before = read_cached(note) or {}
        known = dict(before)
        for path, run in new.items():
            _renewed[path] = run, _renew(path, run, known)
        if len(known) > len(before):
            with suppress(DiskError):  # Reading runs must not depend on the cache.
                write_cached(note, known)
    return [_renewed[path][1] if path in older else run for path, run in runs.items()]


def _renew(path: Path, run: Run, known: dict[str, Bounds]) -> Run:
    """A metric that cannot be had leaves its scores as they were stored. Adds to `known`."""
    bounds: Bounds = {}
    method, tallies = INTERVAL_METHOD, cache(partial(run_files.read_tallies, path))
    for metric in run.scoring:
        # An earlier version's id did not cover the scores.
        key = digest(run.id, metric, [score.value for score in run.metrics.values()])[:20]
        try:
            if key not in known:
                measures = metric_measures(run, metric)
                totals = tallies().by_metric[metric].summed_by(tallies().groups)
                known[key] = _bounds(run, estimate(totals, measures))
            bounds |= known[key]
        except Exception:  # A plugin's measures can fail in any way on another version's tallies.
            method = run.interval_method
    scores = {name: Score(run.metrics[name].value, *bounds[name]) for name in bounds}
    return run.model_copy(update={"metrics": run.metrics | scores, "interval_method": method})


def _bounds(run: Run, scores: Mapping[str, Score]) -> Bounds:
    """Return the new intervals of those scores whose tallies still give the stored value."""
    return {
        name: (score.low, score.high)
        for name, score in scores.items()
        if name in run.metrics and math.isclose(score.value, run.metrics[name].value, abs_tol=1e-9)
    }
