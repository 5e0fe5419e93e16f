"""Sentences, and the cues and roles that are marked in them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, NamedTuple, TypeAlias

from pydantic import AfterValidator, BeforeValidator, PlainSerializer, PlainValidator

from harness import unknown

CUE = "Cue"
ROLES = ("Source", "Message", "Addr", "Topic", "Medium", "Evidence", "PTC")
LABELS = (CUE, *ROLES)


class Position(NamedTuple):
    sentence: int
    token: int

    def __str__(self) -> str:
        return f"{self.sentence}:{self.token}"


def _read_span(written: object) -> frozenset[Position]:
    if written is None:
        return frozenset()
    if not isinstance(written, list):
        raise ValueError('expected a list such as ["3:0", "3:1"]')
    positions = set()
    for item in written:
        if not (match := re.fullmatch(r"\s*(\d{1,9})\s*:\s*(\d{1,9})\s*", str(item))):
            raise ValueError(f'{item!r:.40} is not "sentence:token"')
        positions.add(Position(int(match[1]), int(match[2])))
    return frozenset(positions)


def write_span(span: Iterable[Position]) -> list[str]:
    return [str(position) for position in sorted(span)]


def respelt(written: object, names: Iterable[str]) -> object:
    """Return the object with its keys in the letter case of `names`."""
    if not isinstance(written, dict):
        return written
    spelling = {name.lower(): name for name in names}
    members = {spelling.get(key.strip().lower(), key): value for key, value in written.items()}
    if len(members) < len(written):
        raise ValueError("a key comes twice, in different letter case")
    return members


def _checked(spans: Mapping[str, frozenset[Position]]) -> dict[str, frozenset[Position]]:
    for label in spans:
        if label not in LABELS:
            raise ValueError(str(unknown("role", label, LABELS)))
    if not spans.get(CUE):
        raise ValueError("the annotation has no Cue")
    return {label: spans[label] for label in LABELS if spans.get(label)}


Span: TypeAlias = Annotated[
    frozenset[Position], PlainValidator(_read_span), PlainSerializer(write_span)
]
Annotation: TypeAlias = Annotated[
    dict[str, Span],
    BeforeValidator(lambda written: respelt(written, LABELS)),
    AfterValidator(_checked),
]
"""One cue and its roles, by label. An absent role is left out."""

Tokens: TypeAlias = Mapping[int, tuple[str, ...]]
"""The tokens of some sentences of a speech, by sentence number and in order."""


@dataclass(frozen=True)
class Sentence:
    speech: str
    number: int
    window: Tokens
    """This sentence and the next two."""
    given_cues: tuple[Span, ...] | None = None

    @property
    def tokens(self) -> tuple[str, ...]:
        return self.window[self.number]


def example_id(speech: str, sentence: int) -> str:
    return f"{speech}:{sentence}"


def home(annotation: Annotation) -> int:
    """Return the sentence that an annotation belongs to, which is where its cue starts."""
    return min(annotation[CUE]).sentence


def in_order(annotations: Iterable[Annotation]) -> list[Annotation]:
    return sorted(annotations, key=lambda spans: [sorted(spans.get(name, ())) for name in LABELS])


def check_positions(annotation: Annotation, speech: Tokens, place: str) -> None:
    for label, span in annotation.items():
        for position in sorted(span):
            if position.sentence not in speech:
                reason = f"the speech has no sentence {position.sentence}"
            elif position.token >= (length := len(speech[position.sentence])):
                reason = f"that sentence has tokens 0 to {length - 1}"
            else:
                continue
            raise ValueError(f"{place}.{label} points at {position}, but {reason}")


def speeches_of(sentences: Iterable[Sentence]) -> dict[str, dict[int, tuple[str, ...]]]:
    """Put each speech back together from the windows of its sentences."""
    speeches: dict[str, dict[int, tuple[str, ...]]] = {}
    for sentence in sentences:
        speeches.setdefault(sentence.speech, {}).update(sentence.window)
    return speeches


def cues_only(annotations: Iterable[Annotation]) -> list[Annotation]:
    return [{CUE: annotation[CUE]} for annotation in annotations]
