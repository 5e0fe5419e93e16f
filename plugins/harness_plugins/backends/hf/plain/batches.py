"""Batches of similar length within a memory budget, which shrinks if memory runs out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from harness_plugins.backends.hf.hardware import is_out_of_memory, too_long_for_memory

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Job(Generic[T]):
    item: T
    prompt_length: int
    answer_length: int


@dataclass
class Batcher:
    budget: float
    cost: Callable[[int, int], float]
    """The bytes that one row takes, given the batch's longest prompt and longest answer."""
    max_rows: int
    max_width: float

    def run(self, jobs: Sequence[Job[T]], work: Callable[[list[T]], R]) -> Iterator[R]:
        """Run `work` on batches, the longest first, so that a lack of memory shows at once.

        What is left after any batch splits into the same batches again, as it does on resuming.
        """
        ordered = sorted(jobs, key=lambda job: -job.prompt_length)
        done = 0
        while done < len(ordered):
            batch = self._next_batch(ordered[done : done + self.max_rows])
            try:
                result = work([job.item for job in batch])
            except Exception as error:
                if not is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise too_long_for_memory(batch[0].prompt_length) from None
                self.budget = self._bytes(batch) / 2
                continue
            done += len(batch)
            yield result

    def _next_batch(self, jobs: Sequence[Job[T]]) -> Sequence[Job[T]]:
        prompt, answer = jobs[0].prompt_length, jobs[0].answer_length
        for rows, job in enumerate(jobs[1:], start=2):
            answer = max(answer, job.answer_length)
            if rows * self.cost(prompt, answer) > self.budget or prompt + answer > self.max_width:
                return jobs[: rows - 1]
        return jobs

    def _bytes(self, batch: Sequence[Job[T]]) -> float:
        return len(batch) * self.cost(
            batch[0].prompt_length, max(job.answer_length for job in batch)
        )
