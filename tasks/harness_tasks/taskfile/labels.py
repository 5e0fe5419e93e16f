"""Finding the label in a generated text, for a model that gives no likelihoods."""

import re
import unicodedata
from collections.abc import Mapping


def label_in(text: str, labels: Mapping[str, str]) -> str:
    """The label that the text starts with, or else the only one that it names, or else none."""
    key_of = {_folded(words): key for key, words in labels.items()}
    text = _folded(text)
    # The longest first, so that "sehr gut" is not also "gut".
    choices = "|".join(map(re.escape, sorted(key_of, key=len, reverse=True)))
    named = list(re.finditer(rf"(?<!\w)(?:{choices})(?!\w)", text))
    if not named:
        return {_folded(key): key for key in labels}.get(text.rstrip("."), "")
    starts = not re.search(r"\w", text[: named[0].start()])
    return key_of[named[0][0]] if starts or len({match[0] for match in named}) == 1 else ""


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())
