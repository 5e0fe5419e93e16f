"""A published run names each example by its place in the split, and never by its id.

A digest of an id would not do, since whoever guesses the id can check the guess.
"""

from collections.abc import Callable, Sequence

from harness.records.run import Run

PREFIX = "example #"


def spans_of(ids: Sequence[str], split: Sequence[str]) -> tuple[tuple[int, int], ...]:
    """The value of `Run.spans`, which is empty where a run has the whole split."""
    place_of = {id: place for place, id in enumerate(split)}
    spans: list[tuple[int, int]] = []
    for place in (place_of[id] for id in ids if len(ids) < len(split)):
        start = spans.pop()[0] if spans and spans[-1][1] == place else place
        spans.append((start, place + 1))
    return tuple(spans)


def is_numbered(ids: Sequence[str]) -> bool:
    return all(id.startswith(PREFIX) for id in ids)


def ids_by_place(
    run: Run, runs: Sequence[Run], ids_of: Callable[[Run], list[str]]
) -> dict[str, str]:
    """The ids of the examples of its split, as far as any of `runs` tells them."""
    known: dict[str, str] = {}
    same_data = [
        other for other in runs if other.data == run.data or other.benchmark == run.benchmark
    ]
    for other in sorted(same_data, key=lambda other: (not other.has_text, -other.examples)):
        if (places := _places(other)) and not is_numbered(ids := ids_of(other)):
            known |= {f"{PREFIX}{place + 1}": id for place, id in zip(places, ids, strict=True)}
            if _is_complete(other):
                break
    return known


def numbered(run: Run, runs: Sequence[Run], ids_of: Callable[[Run], list[str]]) -> list[str]:
    """What a run's examples are called in public."""
    if is_numbered(ids := ids_of(run)):
        return ids
    place_of = {id: place for place, id in ids_by_place(run, runs, ids_of).items()}
    # Where no run tells the places, an example still pairs with runs of the same selection.
    first = next(r for r in runs if (r.data, r.selection) == (run.data, run.selection))
    return [place_of.get(id, f"{PREFIX}{at} of {first.id}") for at, id in enumerate(ids, start=1)]


def _places(run: Run) -> Sequence[int]:
    """The places of a run's examples. Empty for an old partial run, which did not store them."""
    spans = [(0, run.examples)] if _is_complete(run) else run.spans
    if sum(len(range(*span)) for span in spans) != run.examples:
        return ()
    return [place for span in spans for place in range(*span)]


def _is_complete(run: Run) -> bool:
    return not {"limited", "partial"}.intersection(run.unranked)
