"""The requests of both stages. Each comes as a series, from the fullest down to the shortest."""

from collections.abc import Iterator, Sequence

from harness import Exchange, Generate, Request
from harness_tasks.benchmarks.germeval.annotations import CUE, Sentence, Span
from harness_tasks.benchmarks.germeval.answers import write_cues, write_roles
from harness_tasks.benchmarks.germeval.data import WINDOW, SentenceExample
from harness_tasks.benchmarks.germeval.passage import Passage
from harness_tasks.benchmarks.germeval.wording import Wording


class Prompts:
    def __init__(self, wording: Wording) -> None:
        self._wording = wording
        # A base model goes on to make up the next question.
        self._next_question = tuple(f"\n{name}:" for name in (wording.sentence, wording.text))

    def for_cues(self, sentence: Sentence, shots: Sequence[SentenceExample]) -> Iterator[Generate]:
        for count in range(len(shots), -1, -1):
            history = tuple(
                self._cue_exchange(shot.input, _cues_of(shot), first=index == 0)
                for index, shot in enumerate(shots[:count])
            )
            yield Generate(
                self._cue_question(sentence, first=not history),
                history,
                stage="cues",
                max_tokens=32 + len(Passage(sentence).text) // 5,
                stop=self._next_question,
            )

    def for_roles(
        self, sentence: Sentence, cues: Sequence[Span], cue: Span, shots: Sequence[SentenceExample]
    ) -> Iterator[tuple[Generate, Passage]]:
        """Each request with the passage that it shows. Examples go first, then later sentences."""
        sizes = [(count, WINDOW) for count in range(len(shots), -1, -1)]
        sizes += [(0, length) for length in range(WINDOW - 1, 0, -1)]
        for count, length in sizes:
            history: list[Exchange] = []
            for shot in shots[:count]:
                history += self._both_exchanges(shot, first=not history)
            passage = Passage(sentence, length)
            request = Generate(
                self._role_question(passage, cue, first=not history),
                (*history, self._cue_exchange(sentence, cues, first=not history)),
                stage="roles",
                about=(cue, passage),
                # Enough to name every role and copy the whole passage, at two letters a token.
                max_tokens=80 + len(passage.text) // 2,
                stop=self._next_question,
            )
            yield request, passage

    def right_answer(self, example: SentenceExample, request: Request) -> str | None:
        if request.stage == "cues":
            return write_cues(_cues_of(example), Passage(example.input))
        # A word that occurs twice can be read back as a cue that the gold does not have.
        cue, passage = request.about
        right = (spans for spans in example.gold if spans[CUE] == cue)
        return next((write_roles(spans, passage, self._wording) for spans in right), None)

    def _both_exchanges(self, shot: SentenceExample, first: bool) -> list[Exchange]:
        passage, annotation = Passage(shot.input, WINDOW), shot.gold[0]
        return [
            self._cue_exchange(shot.input, _cues_of(shot), first),
            Exchange(
                self._role_question(passage, annotation[CUE], first),
                write_roles(annotation, passage, self._wording),
            ),
        ]

    def _cue_exchange(self, sentence: Sentence, cues: Sequence[Span], first: bool) -> Exchange:
        return Exchange(self._cue_question(sentence, first), write_cues(cues, Passage(sentence)))

    def _cue_question(self, sentence: Sentence, first: bool) -> str:
        words = self._wording
        instruction = f"{words.cue_instruction}\n\n" if first else ""
        return f"{instruction}{words.sentence}: {Passage(sentence).text}\n{words.cues}:"

    def _role_question(self, passage: Passage, cue: Span, first: bool) -> str:
        words = self._wording
        instruction = f"{words.role_instruction}\n\n" if first else ""
        named = write_cues([cue], passage) + self._which_one(passage, cue)
        return f"{instruction}{words.text}: {passage.text}\n{words.cue}: {named}\n{words.roles}:\n"

    def _which_one(self, passage: Passage, cue: Span) -> str:
        """Tells two cues of the same word apart."""
        for index in passage.indices(cue)[:1]:
            if len(occurrences := passage.occurrences[passage.words[index]]) > 1:
                return f" ({self._wording.occurrence} {occurrences.index(index) + 1})"
        return ""


def _cues_of(example: SentenceExample) -> list[Span]:
    return [annotation[CUE] for annotation in example.gold]
