"""A dialogue as it stands, and in the nine versions that are trained on."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from harness_plugins.training.pretrain.names import different_names
from harness_plugins.training.pretrain.turns import Turn, numbered

# Apostrophes and hyphens belong to their words, and a decimal comma to its number.
_PUNCTUATION = re.compile(r"(?<!\d)[.,:]|[.,:](?!\d)|[;?!…«»“”„\"()–—]|(?<!\S)-(?!\S)")


class Line(NamedTuple):
    label: str
    text: str


def as_it_stands(turns: Sequence[Turn]) -> list[Line]:
    return [Line(f"[{turn.speaker}:]", turn.text) for turn in turns]


def augmented(turns: Sequence[Turn], chance: random.Random) -> Iterator[list[Line]]:
    """Dashes can tell only two speakers apart, so other dialogues have six versions."""
    speakers = list(dict.fromkeys(turn.speaker for turn in turns))
    styles = [
        {speaker: f"[{name}:]" for speaker, name in zip(speakers, names, strict=False)}
        for names in (map(numbered, count(1)), different_names(chance))
    ]
    if len(speakers) == 2:
        styles.append(dict.fromkeys(speakers, "-"))
    for labels in styles:
        one_of_both: Callable[[str], str] = chance.choice([str.lower, _unpunctuated])
        for form in (str, one_of_both, _bare):
            yield [Line(labels[turn.speaker], form(turn.text)) for turn in turns]


def _unpunctuated(text: str) -> str:
    return " ".join(_PUNCTUATION.sub(" ", text).split())


def _bare(text: str) -> str:
    return _unpunctuated(text).lower()
