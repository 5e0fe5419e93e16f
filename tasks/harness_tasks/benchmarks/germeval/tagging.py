"""Cues and roles as labels on words, for a tagger."""

from collections.abc import Iterator, Sequence

from harness import Prediction, Tag, Tagging
from harness.tasks import Labels, TagSteps
from harness_tasks.benchmarks.germeval.annotations import CUE, ROLES, Annotation, Sentence, Span
from harness_tasks.benchmarks.germeval.data import WINDOW, Predicted, SentenceExample
from harness_tasks.benchmarks.germeval.passage import Passage

LATER_WORD = "Cue, continued"
LABELS = {"cues": (CUE, LATER_WORD), "roles": ROLES}


class SpanTagging(Tagging[Sentence, list[Annotation], list[Annotation]]):
    def __init__(self, stages: Sequence[str]) -> None:
        self.labels = {stage: LABELS[stage] for stage in stages}

    def solve(self, sentence: Sentence) -> TagSteps[Predicted]:
        cues = sentence.given_cues
        if cues is None:
            alone = Passage(sentence)
            [labels] = yield [_for_cues(alone)]
            cues = _cues_in(labels, alone)
        if "roles" not in self.labels:
            return Prediction([{CUE: cue} for cue in cues])
        window = Passage(sentence, WINDOW)
        found = yield [_for_roles(window, cue) for cue in cues]
        return Prediction([_annotation(*pair, window) for pair in zip(cues, found, strict=True)])

    def lessons(self, example: SentenceExample) -> Iterator[tuple[Tag, Labels]]:
        if "cues" in self.labels:
            alone = Passage(example.input)
            later = {position: LATER_WORD for spans in example.gold for position in spans[CUE]}
            of_cues = later | {min(spans[CUE]): CUE for spans in example.gold}
            yield _for_cues(alone), [of_cues.get(position, "") for position in alone.positions]
        window = Passage(example.input, WINDOW)
        for spans in example.gold if "roles" in self.labels else ():
            # Where two roles share a word, the rarer one gets it.
            roles = {position: role for role in ROLES for position in spans.get(role, ())}
            yield _for_roles(window, spans[CUE]), [roles.get(p, "") for p in window.positions]


def _for_cues(passage: Passage) -> Tag:
    return Tag("cues", tuple(passage.words))


def _for_roles(passage: Passage, cue: Span) -> Tag:
    return Tag("roles", tuple(passage.words), frozenset(passage.indices(cue)))


def _cues_in(labels: Labels, passage: Passage) -> tuple[Span, ...]:
    """A later word belongs to the last cue before it, however far back that is."""
    cues: list[list[int]] = []
    for index, label in enumerate(labels):
        if label == LATER_WORD and cues:
            cues[-1].append(index)
        elif label:
            cues.append([index])
    return tuple(dict.fromkeys(map(passage.span, cues)))


def _annotation(cue: Span, labels: Labels, passage: Passage) -> Annotation:
    roles = {
        role: passage.span(index for index, label in enumerate(labels) if label == role)
        for role in ROLES
    }
    return {CUE: cue} | {role: span for role, span in roles.items() if span}
