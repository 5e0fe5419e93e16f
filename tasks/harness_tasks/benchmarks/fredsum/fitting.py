"""How much of a transcript a prompt can take."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from harness import Generate, Toolkit, UserError
from harness_tasks.benchmarks.fredsum.transcript import Transcript, render


@dataclass(frozen=True)
class Slot:
    """The place for a text in a prompt. The model's context limits it, and perhaps a budget."""

    request: Callable[[str], Generate]
    toolkit: Toolkit
    budget: int | None

    def takes(self, text: str) -> bool:
        within_budget = self.budget is None or self.toolkit.count_tokens(text) <= self.budget
        return within_budget and self.toolkit.fits(self.request(text))

    def size(self) -> int:
        spare = self.toolkit.spare_tokens(self.request(""))
        return min(spare, self.budget or spare)

    def too_small(self) -> UserError:
        return UserError(
            f"The prompt has {max(self.size(), 0)} tokens left for the transcript, "
            f"beside an answer of {self.request('').max_tokens}. "
            "Lower answer_tokens, or raise transcript_tokens."
        )


def most(available: int, fit: Callable[[int], bool]) -> int:
    """Return how many items fit. The search doubles first, so that long texts are seldom tried."""
    limit = 1
    while limit < available and fit(limit):
        limit *= 2
    return bisect_left(range(1, min(limit, available) + 1), True, key=lambda count: not fit(count))


def best_that_fit(transcript: Transcript, ranking: Sequence[int], slot: Slot) -> list[int]:
    """Return as many of the best-ranked sentences as fit, in the transcript's order."""
    while ranking and not slot.takes(render(transcript, ranking[:1])):
        ranking = ranking[1:]
    if not ranking:
        raise slot.too_small()
    return sorted(
        ranking[: most(len(ranking), lambda n: slot.takes(render(transcript, ranking[:n])))]
    )


def chunks(transcript: Transcript, slot: Slot) -> Iterator[str]:
    """Cut the transcript between turns into chunks that fit. A long turn is cut as well."""
    rest = range(len(transcript))
    while rest:
        count = _chunk_length(transcript, rest, slot)
        yield render(transcript, rest[:count])
        rest = rest[count:]


def _chunk_length(transcript: Transcript, rest: range, slot: Slot) -> int:
    count = most(len(rest), lambda n: slot.takes(render(transcript, rest[:n])))
    if count == 0:
        raise slot.too_small()
    if count == len(rest):
        return count
    unfinished = transcript[rest[count]].turn
    return sum(transcript[index].turn != unfinished for index in rest[:count]) or count
