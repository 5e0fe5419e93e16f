"""The state of one log-probability request while its pieces are scored."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from harness import LogProbability, Reply
from harness_plugins.backends.local.tokens import Scored


class Likelihood(NamedTuple):
    log_probability: float
    greedy: bool


@dataclass(frozen=True, eq=False)
class Part:
    """One piece of a request, which is the unit that backends schedule."""

    scoring: "Scoring"
    piece: Scored


class Scoring:
    """Collects the results of a request's pieces, and combines them into its reply.

    The pieces are the rolling windows of a long text, or one answer with each of its endings.
    """

    def __init__(
        self, request: LogProbability, whole: Scored, pieces: list[Scored], events: list[str]
    ) -> None:
        self.request = request
        self.pieces = pieces
        self._whole = whole
        self._events = events
        self._found: list[Likelihood] = []
        self._seconds = 0.0

    @property
    def done(self) -> bool:
        return len(self._found) == len(self.pieces)

    def parts(self) -> list[Part]:
        return [Part(self, piece) for piece in self.pieces]

    def add(self, likelihood: Likelihood, seconds: float) -> None:
        self._found.append(likelihood)
        self._seconds += seconds

    def reply(self) -> Reply:
        if self.request.whole_answer:
            # The pieces differ only in their endings, of which any one will do.
            best = max(found.log_probability for found in self._found)
            shares = math.fsum(math.exp(found.log_probability - best) for found in self._found)
            return Reply(
                log_probability=best + math.log(shares),
                greedy=any(found.greedy for found in self._found),
                prompt_tokens=len(self._whole.context),
                reply_tokens=len(self._whole.continuation) + 1,
                seconds=self._seconds,
                events=self._events,
            )
        return Reply(
            log_probability=math.fsum(found.log_probability for found in self._found),
            greedy=all(found.greedy for found in self._found),
            prompt_tokens=sum(len(piece.context) for piece in self.pieces),
            reply_tokens=len(self._whole.continuation),
            seconds=self._seconds,
            events=self._events,
        )


def in_rows(parts: Iterable[Part]) -> list[list[Part]]:
    """Group the parts that differ only in their last token. One forward pass scores a group."""
    rows = groupby(parts, lambda part: part.scoring if part.scoring.request.whole_answer else part)
    return [list(row) for _, row in rows]
