"""The two stages of prompting, for one sentence."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from harness import Reply, Request, Steps
from harness_tasks.benchmarks.germeval.annotations import Annotation, Sentence, Span
from harness_tasks.benchmarks.germeval.answers import read_cues, read_roles
from harness_tasks.benchmarks.germeval.passage import Passage
from harness_tasks.benchmarks.germeval.prompts import Prompts
from harness_tasks.benchmarks.germeval.repairs import locate_cues, locate_roles
from harness_tasks.benchmarks.germeval.shots import Shots

T = TypeVar("T")


class Solver:
    def __init__(
        self, sentence: Sentence, prompts: Prompts, shots: Shots, fits: Callable[[Request], bool]
    ) -> None:
        self.sentence = sentence
        self.prompts = prompts
        self.shots = shots
        self.fits = fits
        self.counts: Counter[str] = Counter()

    def find_cues(self) -> Steps[list[Span]]:
        requests = self.prompts.for_cues(self.sentence, self.shots.for_cues(self.sentence))
        [reply] = yield [self._fullest(requests, self.fits)]
        words = self._parsed(reply, read_cues) or []
        return locate_cues(words, Passage(self.sentence), self.counts)

    def find_roles(self, cues: Sequence[Span]) -> Steps[list[Annotation]]:
        sentence, shots = self.sentence, self.shots.for_roles(self.sentence)
        asked = [
            self._fullest(
                self.prompts.for_roles(sentence, cues, cue, shots), lambda pair: self.fits(pair[0])
            )
            for cue in cues
        ]
        replies = yield [request for request, _ in asked]
        return [
            locate_roles(
                self._parsed(reply, read_roles) or {},
                cue,
                passage,
                self.counts,
                cue_is_given=sentence.given_cues is not None,
            )
            for cue, (_, passage), reply in zip(cues, asked, replies, strict=True)
        ]

    def _fullest(self, versions: Iterable[T], fits: Callable[[T], bool]) -> T:
        """Return the first version that fits, or else the last, so that the backend reports it."""
        shortened = False
        for version in versions:
            if fits(version):
                break
            shortened = True
        self.counts["truncated"] += shortened
        return version

    def _parsed(self, reply: Reply, read: Callable[[str], T | None]) -> T | None:
        parsed = read(reply.text)
        # An empty reply has a count of its own.
        self.counts["unparsed"] += parsed is None and bool(reply.text)
        return parsed
