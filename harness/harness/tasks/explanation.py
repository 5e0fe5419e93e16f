"""One example as `show` prints it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.util.hashing import Json, to_json


class Piece(NamedTuple):
    """A stretch of text, with the name of the span that it belongs to."""

    text: str
    mark: str = ""


@dataclass(frozen=True)
class Explanation:
    """One example with its prediction, as `harness show` and the leaderboard display it."""

    correct: bool | None
    """Whether the prediction is right. It is None if that has no meaning, as for a probability."""
    lines: Sequence[tuple[str, Sequence[Piece]]]
    """The lines to show.

    Each has a label, such as `gold`, and pieces of text that can be marked.
    """
    background: Sequence[tuple[str, str]] = ()
    """Long texts with their labels, such as a selected context. The board folds them away."""

    @classmethod
    def plain(
        cls, input: Json, gold: Json, output: Json, correct: bool | None = None
    ) -> "Explanation":
        """Return an explanation that lists the input, the gold and the output without marks.

        Unless `correct` is given, the output is right if it equals a reference.
        """
        inputs = input.items() if isinstance(input, dict) else [("input", input)]
        is_texts = isinstance(gold, list) and isinstance(output, str)
        references = gold if is_texts else [gold]
        golds = gold.items() if isinstance(gold, dict) else [("gold", r) for r in references]
        values = [*inputs, *golds, ("predicted", output)]
        lines = [(label, [Piece(v if isinstance(v, str) else to_json(v))]) for label, v in values]
        if correct is None and (not isinstance(output, float) or isinstance(gold, float)):
            correct = output in references
        return cls(correct, lines)
