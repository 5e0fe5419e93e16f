"""The requests in the scheduler: which tokens each needs next, and what it does with the logits."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import islice, pairwise, zip_longest
from typing import NamedTuple, TypeVar

from harness_plugins.backends.hf.packed.prompt_lookup import as_string, lookup_candidates
from harness_plugins.backends.local.generation import Generation
from harness_plugins.backends.local.scoring import Likelihood, Part
from harness_plugins.backends.local.tokens import Ids, common_length

J = TypeVar("J", bound="Job")


class Target(NamedTuple):
    """Asks for the likeliest token after `position`, and for the log-probability of `token`."""

    position: int
    token: int = 0


class TokenResult(NamedTuple):
    """The answer to a `Target`."""

    best: int
    log_probability: float


class Chunk(NamedTuple):
    """The tokens that a job adds to a forward pass, and the logits that it needs from it."""

    tokens: Sequence[int]
    targets: Sequence[Target] = ()


class Job(ABC):
    """One request in the scheduler."""

    def __init__(self, tokens: Ids, size: int) -> None:
        self.tokens = tokens
        self.size = size
        """The most tokens whose keys and values it keeps."""
        self.prefix_length = 0
        """How many of its first tokens the jobs before it compute."""
        self.computed = 0
        self.seconds = 0.0

    @property
    @abstractmethod
    def finished(self) -> bool: ...

    @abstractmethod
    def next_chunk(self, most: int, free: int) -> Chunk:
        """Give at most `most` tokens to compute. Up to `free` of them cost next to nothing."""

    @abstractmethod
    def accept(self, chunk: Chunk, results: Sequence[TokenResult]) -> None:
        """Take the results for the chunk's targets."""


class GenerationJob(Job):
    """Decodes greedily until the reply is done, or has used up its planned tokens."""

    def __init__(self, generation: Generation) -> None:
        tokens = (
            generation.prompt + generation.output_ids
            if generation.output_ids
            else generation.prompt
        )
        # The last token that is written is never read.
        super().__init__(tokens, len(generation.prompt) + max(generation.planned_tokens, 1) - 1)
        self.generation = generation
        self._text = ""

    @property
    def finished(self) -> bool:
        return self.generation.done or self.computed == self.size

    def next_chunk(self, most: int, free: int) -> Chunk:
        if self.computed + most < len(self.tokens):
            return Chunk(self.tokens[self.computed : self.computed + most])
        self._text = self._text or as_string(self.tokens)
        known = list(map(ord, self._text[self.computed :]))
        room = min(most, self.size - self.computed) - len(known)
        candidates = lookup_candidates(self._text, free - len(known), room)
        last = len(self._text) - 1
        return Chunk(known + candidates, [Target(last + n) for n in range(len(candidates) + 1)])

    def accept(self, chunk: Chunk, results: Sequence[TokenResult]) -> None:
        if not results:
            self.computed += len(chunk.tokens)
            return
        # A result counts only if all the candidates before it were what the model would write.
        candidates = chunk.tokens[len(self._text) - self.computed :]
        for result, candidate in zip_longest(results, candidates):
            self.computed = len(self._text)
            self._text += chr(result.best)
            self.generation.add(result.best)
            if self.generation.done or result.best != candidate:
                break
        if self.finished:
            self._text = ""


class ScoringJob(Job):
    """Scores a continuation.

    The job that computes a shared token scores it for all who share it.
    """

    def __init__(self, part: Part) -> None:
        context, self.continuation = part.piece
        tokens = context + self.continuation[:-1]
        super().__init__(tokens, len(tokens))
        self.part = part
        self.first_target = len(context) - 1
        self.scored_for: list[tuple[ScoringJob, range]] = []
        self._sums: list[float] = []
        self._greedy = True

    @property
    def finished(self) -> bool:
        return self.computed == self.size

    def next_chunk(self, most: int, free: int) -> Chunk:
        tokens = self.tokens[self.computed : self.computed + most]
        targets = [
            Target(position, job.continuation[position - job.first_target])
            for job, positions in self._scored_in_next(len(tokens))
            for position in positions
        ]
        return Chunk(tokens, targets)

    def accept(self, chunk: Chunk, results: Sequence[TokenResult]) -> None:
        pairs = zip(chunk.targets, results, strict=True)
        for job, positions in self._scored_in_next(len(chunk.tokens)):
            its = list(islice(pairs, len(positions)))
            job._sums.append(math.fsum(result.log_probability for _, result in its))
            job._greedy &= all(target.token == result.best for target, result in its)
        self.computed += len(chunk.tokens)

    def likelihood(self) -> Likelihood:
        return Likelihood(math.fsum(self._sums), self._greedy)

    def _scored_in_next(self, count: int) -> list[tuple["ScoringJob", range]]:
        start, stop = self.computed, self.computed + count
        cut = (
            (job, range(max(start, at.start), min(stop, at.stop))) for job, at in self.scored_for
        )
        return [(job, positions) for job, positions in cut if positions]


def in_generation_order(jobs: Sequence[GenerationJob]) -> list[GenerationJob]:
    """Sort the jobs so that each reuses the prefix of the one before it."""
    ordered = _as_tree(jobs)
    for job in ordered:
        # It needs the logits of its last token, and so computes that itself.
        job.prefix_length = min(job.prefix_length, len(job.tokens) - 1)
    return ordered


def in_scoring_order(jobs: Sequence[ScoringJob]) -> list[ScoringJob]:
    """Sort the jobs by prefix, and tell each which of its tokens it scores for later jobs."""
    ordered = _as_tree(jobs)
    path: list[ScoringJob] = []  # The jobs that compute the current one's tokens, from its start.
    for job in ordered:
        while path and path[-1].prefix_length >= job.prefix_length:
            path.pop()
        path.append(job)
        stop = job.first_target + len(job.continuation)
        for computing in reversed(path):
            if positions := range(max(computing.prefix_length, job.first_target), stop):
                computing.scored_for.append((job, positions))
            stop = min(stop, computing.prefix_length)
    return ordered


def _as_tree(jobs: Sequence[J]) -> list[J]:
    """Sort by tokens, which walks the prefix tree: no job shares more than the previous one."""
    ordered = sorted(jobs, key=lambda job: job.tokens)
    for before, job in pairwise(ordered):
        job.prefix_length = common_length(before.tokens, job.tokens)
    return ordered
