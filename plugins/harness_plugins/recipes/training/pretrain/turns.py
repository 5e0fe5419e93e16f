"""A transcript, however its speakers are marked, as clean turns."""

import html
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, cycle, groupby
from typing import NamedTuple

from harness import folded
from harness.data import composed
from harness_plugins.recipes.training.pretrain.names import FIRST_NAMES

_MARKUP = re.compile(r"(?i)\*\*|</?(b|i|u|p|em|strong)>|\x1b\[[\d;]*m|[\x00\u200b\ufeff]")
_TIME = re.compile(r"^[\[(]?\d{1,2}(:\d\d){1,2}([.,]\d+)?[\])]?\s+")
_BRACKETED = re.compile(r"\[([^\[\]:]{1,60})(?::\s*\]|\]\s*:)(.*)")
# A name can hold "M.", and the colon of "10:30" or of a web address ends none.
_BARE = re.compile(
    r"((?:[^:.?!,\[\]]|(?<=\b\w)\.|(?<=\bDr)\.){1,40})(?:(?<!\d):|:(?!\d))(?!//)(.*)"
)
_DASHED = re.compile(r"[-–—]\s*(.*)")
_NO_NAME = re.compile(r"(?i)(speaker|spk|intervenant|locuteur|sprecher|[a-z]{1,3})?[\s_]*\d+")
_PERSONAL = re.compile(
    r"(?i)[\[<{](pii|pers|person|personne|name|nom|pr[ée]nom|anon[a-zé]*)[\s_-]?(\d*)[\]>}]"
)
_NOISES = r"rires?|applaudissements?|inaudible|brouhaha|silence|pause|laugh\w*|applause|[.\s]*"
_TAG = re.compile(
    rf"\[[^\[\]]{{0,80}}\]|<[^\s<>][^<>]{{0,80}}>|{{[^{{}}]{{0,80}}}}|\((?i:{_NOISES})\)|\bX{{3,}}\b|~"
)


class Turn(NamedTuple):
    speaker: str
    text: str


def normalised(transcript: str, rng: random.Random, counts: Counter[str]) -> list[Turn]:
    """Parse a transcript into turns, without markup and with first names for anonymised people."""
    names: defaultdict[str, str] = defaultdict(lambda: rng.choice(FIRST_NAMES))

    def name_for(tag: re.Match[str]) -> str:
        """A numbered tag is the same person throughout."""
        return names[folded(tag[0])] if tag[2] else rng.choice(FIRST_NAMES)

    spoken = []
    for speaker, text in _lines(composed(transcript), counts):
        anonymous, replaced = _PERSONAL.subn(name_for, text)
        counts["names_replaced"] += replaced
        clean = re.sub(r" (?=[,.](?: |$))", "", " ".join(_TAG.sub(" ", anonymous).split()))
        if any(map(str.isalpha, clean)):
            spoken.append(Turn(speaker, clean))
    shown = _shown_names([turn.speaker for turn in spoken])
    return [
        Turn(shown[speaker], " ".join(turn.text for turn in turns))
        for speaker, turns in groupby(spoken, key=lambda turn: folded(turn.speaker))
    ]


def numbered(number: int) -> str:
    return f"Intervenant {number}"


def _lines(transcript: str, counts: Counter[str]) -> Iterator[Turn]:
    """A line without a speaker goes on with the turn before it. Above the first, it is a title."""
    plain = html.unescape(_MARKUP.sub("", transcript))
    lines = [_TIME.sub("", " ".join(line.split())) for line in plain.splitlines()]
    marked = _marked(list(filter(None, lines)))
    speaker = ""
    if not any(turn.speaker for turn in marked):
        counts["monologues"] += 1
        speaker = "1"
    for turn in marked:
        if speaker := turn.speaker or speaker:
            yield Turn(speaker, turn.text)
        else:
            counts["title_lines"] += 1


def _marked(lines: Sequence[str]) -> list[Turn]:
    """Parse the lines by the way of marking speakers that most of them have."""
    alternating = cycle("12")
    dashed = [
        Turn(next(alternating), m[1]) if (m := _DASHED.match(s)) else Turn("", s) for s in lines
    ]
    bare = [_labelled(_BARE, line) for line in lines]
    times = Counter(folded(turn.speaker) for turn in bare)
    plausible = [
        turn if _is_name(turn.speaker) or times[folded(turn.speaker)] > 1 else Turn("", line)
        for turn, line in zip(bare, lines, strict=True)
    ]
    ways = ([_labelled(_BRACKETED, line) for line in lines], plausible, dashed)
    return max(ways, key=lambda turns: sum(bool(turn.speaker) for turn in turns))


def _labelled(pattern: re.Pattern[str], line: str) -> Turn:
    match = pattern.match(line)
    return Turn(match[1].strip('-–—" '), match[2]) if match else Turn("", line)


def _is_name(label: str) -> bool:
    """Whether the text before a colon is a speaker, and not a clause such as "Il a dit"."""
    words = label.split()
    return len(words) == 1 or (0 < len(words) <= 4 and not words[-1][0].islower())


def _shown_names(labels: Sequence[str]) -> dict[str, str]:
    """Map each folded label to a name. Codes and initials are numbered as they first speak."""
    shown: dict[str, str] = {}
    numbers = count(1)
    for label in labels:
        if folded(label) not in shown:
            is_code = len(label) <= 2 or _NO_NAME.fullmatch(label) or _PERSONAL.match(f"[{label}]")
            shown[folded(label)] = numbered(next(numbers)) if is_code else label
    return shown
