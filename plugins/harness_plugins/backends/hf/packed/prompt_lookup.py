"""Guessing how a reply goes on, since answers copy from the prompt and from themselves."""

from collections.abc import Sequence

# A guess of n tokens needs the last 2n to have occurred before: a wrong token costs a right one's
# time, and a long match goes on more often than a short one.
MATCHES = (32, 16, 8, 4, 2)


def spelled(tokens: Sequence[int]) -> str:
    """A letter for each token, so that `str.rfind` does the searching."""
    return "".join(map(chr, tokens))


def guess(text: str, at_least: int, at_most: int) -> list[int]:
    """What followed the last earlier occurrence of the text's end, repeated if it is a loop."""
    for length in MATCHES:
        if (found := text.rfind(text[-length:], 0, -1)) >= 0:
            followed = text[found + length :]
            count = min(max(length // 2, at_least), at_most)
            return [ord(followed[index % len(followed)]) for index in range(count)]
    return []
