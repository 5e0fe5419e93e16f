"""A debate's transcript as sentences, and any choice of them as text."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TypeAlias

from harness.data import composed

GAP = "[…]"
MAX_SENTENCE_WORDS = 80

# A name can hold "M." or a time, and the colon of "10:30" ends none.
_SPEAKER = re.compile(
    r"((?:[^:.?!,]|(?<=\b[A-Z])\.|(?<=\d):(?=\d)){1,40}?)\s*(?:(?<!\d):|:(?!\d))\s*(.*)"
)
_SENTENCE_END = re.compile(r"(?<=[.?!…])(?<!\bM\.)\s+(?=[^\s»”a-zà-ÿ?!])")
# Windows-1252 bytes that were read as Latin-1, often beside a second, sound copy of the character.
_MISREAD = {"['’]?\x92['’]?": "’", "…?\x85…?": "…", "œ?\x9cœ?": "œ", "\x9d": ""}


@dataclass(frozen=True)
class Sentence:
    turn: int
    speaker: str
    text: str


Transcript: TypeAlias = Sequence[Sentence]


def parse(text: str) -> tuple[Sentence, ...]:
    """Each line is a turn, `Speaker : text`. One without a speaker is kept as it stands."""
    sentences = []
    # A speaker's name can stand on a line of its own.
    joined = re.sub(r"(?m)^([^:\n]{1,40}:)\s*\n(?![^:\n]{1,40}:)", r"\1 ", repaired(text))
    for turn, line in enumerate(filter(None, map(str.strip, joined.split("\n")))):
        match = _SPEAKER.fullmatch(line)
        speaker, said = match.groups() if match and match[2] else ("", line)
        sentences += [Sentence(turn, speaker, sentence) for sentence in split_sentences(said)]
    return tuple(sentences)


def repaired(text: str) -> str:
    for misread, meant in _MISREAD.items():
        text = re.sub(misread, meant, text)
    return composed(text)


def split_sentences(text: str) -> list[str]:
    """Speech can run on without a full stop, so a very long sentence is cut into even pieces."""
    sentences = []
    for words in filter(None, map(str.split, _SENTENCE_END.split(text))):
        size = math.ceil(len(words) / math.ceil(len(words) / MAX_SENTENCE_WORDS))
        sentences += [" ".join(words[at : at + size]) for at in range(0, len(words), size)]
    return sentences


def render(transcript: Transcript, chosen: Iterable[int]) -> str:
    """The chosen sentences in their order, under their speakers."""
    lines = []
    for _, in_turn in groupby(sorted(chosen), key=lambda index: transcript[index].turn):
        first, *rest = in_turn
        speaker = transcript[first].speaker
        words = [f"{speaker} :", transcript[first].text] if speaker else [transcript[first].text]
        for before, index in zip([first, *rest], rest, strict=False):
            if index > before + 1:
                words.append(GAP)
            words.append(transcript[index].text)
        lines.append(" ".join(words))
    return "\n".join(lines)


def render_all(transcript: Transcript) -> str:
    return render(transcript, range(len(transcript)))
