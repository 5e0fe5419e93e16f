"""A dialogue as it stands, and in the nine versions that are trained on."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import NamedTuple

import regex

from harness.data import lowered
from harness_plugins.recipes.training.pretrain.names import different_names
from harness_plugins.recipes.training.pretrain.turns import Turn, numbered

# Apostrophes and hyphens belong to their words, and a decimal comma to its number.
_PUNCTUATION = regex.compile(
    r"(?<!\d)[.,:]|[.,:](?!\d)|(?![.,:])\p{Terminal_Punctuation}|[¿¡…«»“”„「」\"()–—]|(?<!\S)-(?!\S)"
)


class Line(NamedTuple):
    label: str
    text: str


def unaugmented(turns: Sequence[Turn]) -> list[Line]:
    return [Line(f"[{turn.speaker}:]", turn.text) for turn in turns]


def augmented(
    turns: Sequence[Turn], rng: random.Random, language: str = "und"
) -> Iterator[list[Line]]:
    """Yield a dialogue with three styles of speaker labels, each in three forms of its text.

    Dashes can tell only two speakers apart, so other dialogues have six versions and not nine.
    """
    speakers = list(dict.fromkeys(turn.speaker for turn in turns))
    styles = [
        {speaker: f"[{name}:]" for speaker, name in zip(speakers, names, strict=False)}
        for names in (map(numbered, count(1)), different_names(rng))
    ]
    if len(speakers) == 2:
        styles.append(dict.fromkeys(speakers, "-"))
    lower: Callable[[str], str] = partial(lowered, language=language)
    for labels in styles:
        one_of_both = rng.choice([lower, _unpunctuated])
        for form in (str, one_of_both, lambda text: lower(_unpunctuated(text))):
            yield [Line(labels[turn.speaker], form(turn.text)) for turn in turns]


def _unpunctuated(text: str) -> str:
    return " ".join(_PUNCTUATION.sub(" ", text).split())
