"""Short names for setups, and phrases for their differences."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from os.path import commonprefix

from harness.records.setup import QUANTIZATION, RECIPES, Aspect, Setup, differences
from harness.util.hashing import to_json

LONGEST_VALUE = 40
BEFORE, AFTER = 12, 24
"""The characters that an excerpt shows around a place where texts part."""
DIGEST, SHOWN_OF_A_DIGEST = re.compile("[0-9a-f]{40,}"), 8


def labels(setups: Sequence[Setup]) -> list[str]:
    """Return a name for each setup: its own, and what tells it from the others.

    How a model was trained or quantised goes with its name, and is shown only among setups that
    share that name.
    """
    shown: list[dict[Aspect, str]] = [{} for _ in setups]

    def show(positions: Sequence[int], *, of_the_name: bool) -> None:
        some = [setups[at] for at in positions]
        for aspect in differences(*some):
            if _goes_with_the_name(aspect) == of_the_name:
                short = excerpts({s.facts[aspect] for s in some if aspect in s.facts})
                for at, setup in zip(positions, some, strict=True):
                    if aspect in setup.facts and aspect not in setup.defaults:
                        shown[at][aspect] = short[setup.facts[aspect]]

    def label(at: int) -> str:
        return " ".join([setups[at].name, *(f"{a.name}={v}" for a, v in shown[at].items())])

    show(range(len(setups)), of_the_name=False)
    for _, same in groupby(sorted(range(len(setups)), key=label), label):
        if len(positions := list(same)) > 1:
            show(positions, of_the_name=True)
    return list(map(label, range(len(setups))))


def contrasts(a: Setup, b: Setup, aspects: Sequence[Aspect]) -> list[str]:
    """Return a phrase such as `shots: 0 against 5` for each of some aspects that differ."""
    return ["{}: {} against {}".format(aspect.name, *sides(a, b, aspect)) for aspect in aspects]


def sides(a: Setup, b: Setup, aspect: Aspect) -> tuple[str, str]:
    """Return the two values of an aspect, each cut down to the part that differs."""
    values = a.facts[aspect], b.facts[aspect]
    short = excerpts(values)
    return values if aspect.name == RECIPES else (short[values[0]], short[values[1]])


def excerpts(texts: Collection[str]) -> Mapping[str, str]:
    """Return a short form of each text that shows every place at which it parts from another."""
    found: dict[str, str] = {}
    pending: list[tuple[list[str], list[int]]] = [(sorted(set(texts)), [])]
    while pending:
        some, places = pending.pop()
        if len(some) == 1:
            found[some[0]] = _excerpt(some[0], places or [0])
            continue
        at = len(commonprefix(some))  # noqa: RUF071 (these are no paths)
        branches = groupby(some, lambda text: text[at : at + 1])  # noqa: B023 (used at once)
        pending += [(list(branch), [*places, at]) for _, branch in branches]
    return found


def _excerpt(text: str, places: Sequence[int]) -> str:
    if DIGEST.fullmatch(text):
        return text[:SHOWN_OF_A_DIGEST]
    if len(text) > LONGEST_VALUE:
        kept = {at for place in places for at in _around(text, place)}
        stretches = groupby(range(len(text)), kept.__contains__)
        text = "".join("".join(text[at] for at in run) if keep else "…" for keep, run in stretches)
    # Quotes show white space, in which two prompts can differ too.
    return text if text.split() == [text] else to_json(text)


def _around(text: str, place: int) -> range:
    """Return the range of an excerpt around a place. It starts at a word, if one is near."""
    start = max(0, place - BEFORE)
    if start and (space := re.search(r"\s(?=\S)", text[start - 1 : place])):
        start += space.start()
    return range(start, place + AFTER)


def _goes_with_the_name(aspect: Aspect) -> bool:
    is_shared_setting = aspect.kind == "setting" and aspect.name != QUANTIZATION
    return not is_shared_setting and aspect.name != "training_data"
