"""Prompt-lookup decoding: answers often copy the prompt, which so gives candidate tokens."""

from collections.abc import Sequence

# Proposing n tokens needs the last 2n to have occurred before: a wrong token costs a right one's
# time, and a long match goes on more often than a short one.
MATCHES = (32, 16, 8, 4, 2)


def as_string(tokens: Sequence[int]) -> str:
    """The tokens as one character each, so that `str.rfind` can search them."""
    return "".join(map(chr, tokens))


def lookup_candidates(text: str, at_least: int, at_most: int) -> list[int]:
    """The tokens that followed the text's end where it last occurred, repeated if it loops."""
    for length in MATCHES:
        if (found := text.rfind(text[-length:], 0, -1)) >= 0:
            followed = text[found + length :]
            count = min(max(length // 2, at_least), at_most)
            return [ord(followed[index % len(followed)]) for index in range(count)]
    return []
