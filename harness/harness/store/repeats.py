"""Which run counts, where the same thing has been run more than once."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from harness.options import OPERATIONAL
from harness.records.run import Run
from harness.util.hashing import Json, digest


def replacements(runs: Sequence[Run], model_of: Callable[[Run], Json]) -> dict[str, Run]:
    """Maps the id of each run that is like a later one to the run that counts instead."""
    similar: dict[object, list[Run]] = defaultdict(list)
    for run in reversed(runs):
        examples = run.examples, run.invocation.limit or run.selection
        similar[model_of(run), run.invocation.verb, run.benchmark, examples].append(run)
    replaced = {}
    for some in (some for some in similar.values() if len(some) > 1):
        # Sorting by the settings that all of them have saves holding each against every other.
        common = set.intersection(*(set(run.settings) for run in some)) - OPERATIONAL
        common -= {key for key in common if any(run.is_backends_default(key) for run in some)}
        counting: dict[str, list[Run]] = defaultdict(list)
        for run in some:
            later = counting[digest({key: run.settings[key] for key in common})]
            if same := next((other for other in later if _same_settings(run, other)), None):
                replaced[run.id] = same
            else:
                later.append(run)
    return replaced


def what_the_name_stood_for(run: Run) -> Json:
    """A system can be made again under its name, and a name can be given another source."""
    if not (entry := run.catalogue):
        return run.model
    return run.model, entry.source, *(made.created for made in entry.adaptations)


def last_by_name(runs: Sequence[Run]) -> list[Run]:
    """The runs that a model's name can still mean. Later runs go before earlier ones."""
    current = on_last_versions(runs)
    replaced = replacements(current, lambda run: run.model)
    return [run for run in current if run.id not in replaced]


def on_last_versions(runs: Sequence[Run]) -> list[Run]:
    """Leaves out runs whose task, data or metrics had changed by the time of a later one."""
    last = {_asked_for(run): run.benchmark for run in runs}
    return [run for run in runs if run.benchmark == last[_asked_for(run)]]


def _asked_for(run: Run) -> str:
    """A digest of what the user typed to choose the benchmark."""
    choosing = {
        key: value
        for key, value in run.invocation.settings.items()
        if key.partition(".")[0] in run.data_settings
        or any(key.startswith(f"{metric}.") for metric in run.scoring)
    }
    return digest(run.task, run.has_built_in_task, run.split, choosing)


def _same_settings(a: Run, b: Run) -> bool:
    """An option that only one of two versions has counts if the user set it."""
    typed = [f"{key}." for run in (a, b) for key in run.invocation.settings]
    return all(
        a.settings[key] == b.settings[key]
        if key in a.settings and key in b.settings
        else not any(given.startswith(f"{key}.") for given in typed)
        for key in {*a.settings, *b.settings} - OPERATIONAL
        if not (a.is_backends_default(key) and b.is_backends_default(key))
    )
