"""What a tokenizer cannot spell. To a model, all such text is the same unknown token."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import regex

from harness import UserError
from harness.data import composed

# Every tokenizer misses the odd rare character.
TOLERATED_SHARE = 0.05
TEXTS_AT_ONCE = 256
READS_MOST_SCRIPTS = "FacebookAI/xlm-roberta-base"

_NO_LETTERS = regex.compile(r"[^\p{L}\p{M}]+")
_LETTER = regex.compile(r"\p{L}")


def encodable(text: str) -> str:
    """In the form that tokenizers were trained on, and without lone surrogates."""
    return composed(text).encode(errors="replace").decode()


def unspelt(tokenizer: Any, texts: Iterable[str]) -> Iterable[tuple[str, int, int]]:
    """Each text, with how many of its letters the tokenizer loses, and how many it has."""
    remaining = iter(texts)
    while some := list(islice(remaining, TEXTS_AT_ONCE)):
        # An emoji would take the word that it touches with it.
        bare = [_NO_LETTERS.sub(" ", encodable(text)) for text in some]
        encoded = tokenizer(bare, add_special_tokens=False, verbose=False)["input_ids"]
        for text, letters, ids in zip(some, bare, encoded, strict=True):
            count = kept = _letters_in(letters)
            if tokenizer.unk_token_id in ids:
                kept = _letters_in(tokenizer.decode(ids, skip_special_tokens=True))
            yield text, max(0, count - kept), count


def check_spelling(tokenizer: Any, texts: Iterable[str], model: str, advice: str) -> None:
    lost = letters = most = 0
    worst = ""
    for text, its_lost, its_letters in unspelt(tokenizer, dict.fromkeys(texts)):
        lost, letters = lost + its_lost, letters + its_letters
        if its_lost > most:
            worst, most = text, its_lost
    if lost > TOLERATED_SHARE * letters:
        raise UserError(
            f"The tokenizer of {model} cannot spell {lost / letters:.0%} of the letters in texts "
            f"such as {worst[:30]!r}. {advice}"
        )


def _letters_in(text: str) -> int:
    # Some tokenizers take Korean syllables apart.
    return len(_LETTER.findall(composed(text)))
