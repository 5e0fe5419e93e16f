"""The baseline without a model."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import harness
from harness import Prediction, System, UserError
from harness.tasks import AnyTask, training_examples
from harness_tasks.benchmarks.germeval.annotations import CUE, Annotation, Position, Sentence
from harness_tasks.benchmarks.germeval.tasks import Cues, Full


class Lexicon(System):
    """A word form is a cue if it is a one-word cue in at least half of its training occurrences."""

    def __init__(self, task: AnyTask, options: harness.Options) -> None:
        if not isinstance(task, Full | Cues):
            raise UserError("lexicon finds cues only: run it on germeval_cues or germeval_full.")
        super().__init__(task, options)

    def predict(self, sentences: Sequence[Sentence]) -> list[Prediction[list[Annotation]]]:
        seen: defaultdict[str, Counter[str]] = defaultdict(Counter)
        as_cue: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for example in training_examples(self.task):
            tokens = example.input.tokens
            alone = {min(spans[CUE]).token for spans in example.gold if len(spans[CUE]) == 1}
            seen[example.group].update(tokens)
            as_cue[example.group].update(tokens[index] for index in alone)
        seen_in_all, as_cue_in_all = _merged(seen), _merged(as_cue)

        def is_cue(word: str, speech: str) -> bool:
            # A speech that is also in train is judged by the other speeches alone.
            times = as_cue_in_all[word] - as_cue[speech][word]
            return times > 0 and 2 * times >= seen_in_all[word] - seen[speech][word]

        return [
            Prediction(
                [
                    {CUE: frozenset({Position(sentence.number, index)})}
                    for index, word in enumerate(sentence.tokens)
                    if is_cue(word, sentence.speech)
                ]
            )
            for sentence in sentences
        ]


def _merged(by_speech: dict[str, Counter[str]]) -> Counter[str]:
    return Counter(word for words in by_speech.values() for word in words.elements())
