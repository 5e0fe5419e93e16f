"""A run's id: a digest of all that it reports, so that equal ids mean equal runs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from harness.records.catalogue import ModelEntry
from harness.records.run import Result, Run
from harness.store.run_files import FORMAT
from harness.store.store import Store
from harness.util.errors import UserError
from harness.util.hashing import Json, digest, digest_all

ID_LENGTH = 12
CIRCUMSTANCES = (
    "created", "invocation", "libraries", "fingerprint", "spans", "interval_method",
    "model_seconds", "prompt_tokens", "reply_tokens", "built_in", "metric_usage",
    "benchmark", "columns", "unused_columns",
)  # fmt: skip
"""The fields that say how a run came about, or that follow from others. Its id covers the rest."""


def run_id(run: Run, results: Sequence[Result]) -> str:
    # The digest of the data covers inputs and gold.
    content = digest_all(
        [
            r.id,
            r.group,
            r.output,
            r.details,
            r.tallies,
            r.counts,
            r.metadata,
            *map(vars, r.requests),
        ]
        for r in results
    )
    return digest(FORMAT, _header(run), content)[:ID_LENGTH]


def id_in(store: Store, run: Run, results: Sequence[Result]) -> str:
    """The run's id, or an earlier version's id for the same run, which ratings may refer to."""
    alike = (one for one in store.contents()[0] if (one.model, one.data) == (run.model, run.data))
    for stored in () if store.owns(run) else alike:
        as_then, its_results = run, results
        if stored.declaration is None:  # Format 1 did not record these.
            as_then = run.model_copy(update={"declaration": None, "training_data": None})
            its_results = [replace(result, metadata={}) for result in results]
        with suppress(UserError):
            is_alike = _header(stored) == _header(as_then)
            if is_alike and run_id(stored, store.results(stored)) == run_id(as_then, its_results):
                return stored.id
    return run.id


def reported_of(entry: ModelEntry | None) -> Json:
    """A catalogue entry, less what differs when a system is moved or remade.

    The model's identity says what its source holds.
    """
    varying: dict[str, Json] = {
        "source": True,
        "adaptations": {"__all__": {"created", "cost", "asked"}},
    }
    return entry and entry.model_dump(mode="json", exclude=varying, exclude_defaults=True)


def _header(run: Run) -> Json:
    """Intervals are left out, since they follow from the tallies."""
    fields = run.model_dump(mode="json", exclude={*CIRCUMSTANCES, "id", "metrics", "catalogue"})
    values = [(name, score.value) for name, score in run.metrics.items()]
    return [fields, values, reported_of(run.catalogue)]
