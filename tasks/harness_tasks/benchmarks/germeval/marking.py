"""Gold and predicted spans, marked in the text for `harness show`."""

from collections.abc import Sequence
from itertools import groupby

from harness import Explanation
from harness.tasks import Piece
from harness_tasks.benchmarks.germeval.annotations import (
    Annotation,
    Position,
    Tokens,
    in_order,
    speeches_of,
)
from harness_tasks.benchmarks.germeval.data import SentenceExample
from harness_tasks.benchmarks.germeval.scorer import match


def explain(
    examples: Sequence[SentenceExample], outputs: Sequence[list[Annotation]]
) -> list[Explanation]:
    speeches = speeches_of(example.input for example in examples)
    return [
        _explained(example, in_order(output), speeches[example.input.speech])
        for example, output in zip(examples, outputs, strict=True)
    ]


def _explained(example: SentenceExample, output: list[Annotation], speech: Tokens) -> Explanation:
    partner = dict(match(example.gold, output))
    labelled: list[tuple[str, Annotation]] = []
    for index, wanted in enumerate(example.gold):
        if index not in partner:
            labelled.append(("gold, missed", wanted))
        elif (found := output[partner[index]]) == wanted:
            labelled.append(("right", wanted))
        else:
            labelled += [("gold", wanted), ("predicted", found)]
    matched = set(partner.values())
    labelled += [("predicted, extra", found) for i, found in enumerate(output) if i not in matched]
    number = example.input.number
    lines = [
        (label, _marked(spans, number, speech)) for label, spans in labelled or [("no cue", {})]
    ]
    return Explanation(correct=all(label == "right" for label, _ in labelled), lines=lines)


def _marked(annotation: Annotation, number: int, speech: Tokens) -> list[Piece]:
    """The cue's sentence, and any other that the annotation reaches."""
    reached = {number} | {position.sentence for span in annotation.values() for position in span}
    words = [
        (word, "+".join(label for label, span in annotation.items() if Position(n, i) in span))
        for n in sorted(reached & speech.keys())
        for i, word in enumerate(speech[n])
    ]
    return [
        Piece(" ".join(word for word, _ in run), mark)
        for mark, run in groupby(words, key=lambda pair: pair[1])
    ]
