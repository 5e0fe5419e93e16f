"""What each request needs computed, and what it does with the predictions."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import islice, pairwise, zip_longest
from typing import NamedTuple, TypeVar

from harness_plugins.backends.hf.packed.prompt_lookup import guess, spelled
from harness_plugins.backends.local.drafts import Draft
from harness_plugins.backends.local.scoring import Likelihood, Part
from harness_plugins.backends.local.tokens import Ids, common_length

J = TypeVar("J", bound="Job")


class Question(NamedTuple):
    """What follows the token at `position`, and how likely is it to be `token`?"""

    position: int
    token: int = 0


class Answer(NamedTuple):
    best: int
    log_probability: float


class Offer(NamedTuple):
    tokens: Sequence[int]
    questions: Sequence[Question] = ()


class Job(ABC):
    def __init__(self, tokens: Ids, size: int) -> None:
        self.tokens = tokens
        self.size = size
        """The most tokens whose keys and values it keeps."""
        self.borrowed = 0
        """How many of its first tokens the jobs before it compute."""
        self.computed = 0
        self.seconds = 0.0

    @property
    @abstractmethod
    def finished(self) -> bool: ...

    @abstractmethod
    def offer(self, most: int, free: int) -> Offer:
        """At most `most` tokens to compute next. Up to `free` of them cost next to nothing."""

    @abstractmethod
    def take(self, offer: Offer, answers: Sequence[Answer]) -> None: ...


class Writing(Job):
    """Goes on with a draft until it is done, or has written its planned tokens."""

    def __init__(self, draft: Draft) -> None:
        tokens = draft.prompt + draft.written if draft.written else draft.prompt
        # The last token that is written is never read.
        super().__init__(tokens, len(draft.prompt) + max(draft.planned_tokens, 1) - 1)
        self.draft = draft
        self._text = ""

    @property
    def finished(self) -> bool:
        return self.draft.done or self.computed == self.size

    def offer(self, most: int, free: int) -> Offer:
        if self.computed + most < len(self.tokens):
            return Offer(self.tokens[self.computed : self.computed + most])
        self._text = self._text or spelled(self.tokens)
        known = list(map(ord, self._text[self.computed :]))
        room = min(most, self.size - self.computed) - len(known)
        guessed = guess(self._text, free - len(known), room)
        last = len(self._text) - 1
        return Offer(known + guessed, [Question(last + n) for n in range(len(guessed) + 1)])

    def take(self, offer: Offer, answers: Sequence[Answer]) -> None:
        if not answers:
            self.computed += len(offer.tokens)
            return
        # An answer counts only if all the guesses before it were what the model would write.
        guesses = offer.tokens[len(self._text) - self.computed :]
        for answer, guessed in zip_longest(answers, guesses):
            self.computed = len(self._text)
            self._text += chr(answer.best)
            self.draft.add(answer.best)
            if self.draft.done or answer.best != guessed:
                break
        if self.finished:
            self._text = ""


class Reading(Job):
    """Scores a continuation. Whichever job computes a token asks for all that share it."""

    def __init__(self, part: Part) -> None:
        context, self.continuation = part.piece
        tokens = context + self.continuation[:-1]
        super().__init__(tokens, len(tokens))
        self.part = part
        self.first_asked = len(context) - 1
        self.readers: list[tuple[Reading, range]] = []
        self._sums: list[float] = []
        self._greedy = True

    @property
    def finished(self) -> bool:
        return self.computed == self.size

    def offer(self, most: int, free: int) -> Offer:
        tokens = self.tokens[self.computed : self.computed + most]
        questions = [
            Question(position, reader.continuation[position - reader.first_asked])
            for reader, positions in self._readers_of_next(len(tokens))
            for position in positions
        ]
        return Offer(tokens, questions)

    def take(self, offer: Offer, answers: Sequence[Answer]) -> None:
        pairs = zip(offer.questions, answers, strict=True)
        for reader, positions in self._readers_of_next(len(offer.tokens)):
            its = list(islice(pairs, len(positions)))
            reader._sums.append(math.fsum(answer.log_probability for _, answer in its))
            reader._greedy &= all(question.token == answer.best for question, answer in its)
        self.computed += len(offer.tokens)

    def likelihood(self) -> Likelihood:
        return Likelihood(math.fsum(self._sums), self._greedy)

    def _readers_of_next(self, count: int) -> list[tuple["Reading", range]]:
        start, stop = self.computed, self.computed + count
        cut = ((job, range(max(start, at.start), min(stop, at.stop))) for job, at in self.readers)
        return [(job, positions) for job, positions in cut if positions]


def in_writing_order(jobs: Sequence[Writing]) -> list[Writing]:
    ordered = _as_tree(jobs)
    for job in ordered:
        job.borrowed = min(job.borrowed, len(job.tokens) - 1)  # It needs the last one's logits.
    return ordered


def in_reading_order(jobs: Sequence[Reading]) -> list[Reading]:
    ordered = _as_tree(jobs)
    path: list[Reading] = []  # The jobs that compute the current one's tokens, from its start.
    for job in ordered:
        while path and path[-1].borrowed >= job.borrowed:
            path.pop()
        path.append(job)
        stop = job.first_asked + len(job.continuation)
        for computing in reversed(path):
            if positions := range(max(computing.borrowed, job.first_asked), stop):
                computing.readers.append((job, positions))
            stop = min(stop, computing.borrowed)
    return ordered


def _as_tree(jobs: Sequence[J]) -> list[J]:
    """Sorting walks the tree of prefixes: no earlier job shares more than the one just before."""
    ordered = sorted(jobs, key=lambda job: job.tokens)
    for before, job in pairwise(ordered):
        job.borrowed = common_length(before.tokens, job.tokens)
    return ordered
