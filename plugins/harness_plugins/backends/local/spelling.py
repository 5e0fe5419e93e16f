"""Text that a tokenizer cannot spell: it drops the text, or replaces it with its unknown token.

A score on such text means nothing, so too much of it is refused. `Spelling` checks the prompts and
answers of generators, through the `Vocabulary` that `hf:` and `gguf:` share. `check_spelling`
checks the inputs of encoders, through a transformers tokenizer.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import regex

from harness import UserError
from harness.data import composed
from harness.util import some_of
from harness_plugins.backends.local.vocabulary import Vocabulary

# A generator's tokenizer loses single letters, such as an accented one, and the words around them
# stay legible. So a text is unreadable only beyond this share of its letters, counted in bytes.
MOST_LOST_IN_A_PROMPT = 0.25
# Real data has the odd row in ornamental letters, so this share of prompts may be unreadable.
MOST_UNREADABLE_PROMPTS = 0.1
# WordPiece loses the whole word with one unknown letter. So an encoder's loss is measured on the
# decoded text, and over all texts together.
MOST_LOST_BY_AN_ENCODER = 0.05

TEXTS_AT_ONCE = 256
READS_MOST_SCRIPTS = "FacebookAI/xlm-roberta-base"

_NO_LETTERS = regex.compile(r"[^\p{L}\p{M}]+")
_LETTER = regex.compile(r"\p{L}")


class Spelling:
    """Checks text against the vocabulary of a model that generates."""

    def __init__(self, vocabulary: Vocabulary, end_ids: set[int]) -> None:
        self._vocabulary = vocabulary
        # Tokenizers that can spell every byte often give their end token as the unknown one.
        is_framing = vocabulary.unknown_id in {vocabulary.start_id, *end_ids}
        self._unknown = None if is_framing else vocabulary.unknown_id
        self._bare = vocabulary.encode("a")
        self._after_a_word = cache(lambda character: vocabulary.encode(f"a{character}"))

    def has_gaps(self, text: str, ids: Sequence[int]) -> bool:
        """Whether `ids`, the tokens of `text`, hold the unknown token or lack a letter."""
        return self._has_unknown(ids) or any(map(self._drops, set(text)))

    def check_all(self, text: str, ids: Sequence[int]) -> None:
        """Refuse any gap in a scored text, since all unknown texts would be equally likely."""
        if self.has_gaps(text, ids) or (text.strip() and not ids):
            raise self._refusal(repr(text.strip()[:40]), text)

    def check_most(self, texts: Collection[str]) -> None:
        """Refuse prompts or training texts if many are largely unknown. An emoji does no harm."""
        unreadable = [text for text in map(composed, texts) if self._is_unreadable(text)]
        if len(unreadable) > MOST_UNREADABLE_PROMPTS * len(texts):
            text = unreadable[0]
            start = text.index(next(filter(self._lacks, filter(str.isalpha, text))))
            raise self._refusal(f"much of the text around {text[start : start + 40]!r}", text)

    def _is_unreadable(self, text: str) -> bool:
        sizes = {c: n * len(c.encode()) for c, n in Counter(text).items() if c.isalpha()}
        lost = sum(size for letter, size in sizes.items() if self._lacks(letter))
        return lost > MOST_LOST_IN_A_PROMPT * sum(sizes.values())

    def _has_unknown(self, ids: Sequence[int]) -> bool:
        return self._unknown is not None and self._unknown in ids

    def _drops(self, character: str) -> bool:
        """Whether a letter gets no token. Spaces and invisible marks may be dropped on purpose."""
        return character.isalpha() and self._after_a_word(character) == self._bare

    def _lacks(self, character: str) -> bool:
        return self._drops(character) or self._has_unknown(self._after_a_word(character))

    def _refusal(self, what: str, text: str) -> UserError:
        lacking = some_of([repr(each) for each in dict.fromkeys(text) if self._lacks(each)])
        return UserError(
            f"{self._vocabulary.name} cannot spell {what}: its tokenizer lacks "
            f"{lacking or 'some of it'}. Choose a model that was made for this language."
        )


class LostLetters(NamedTuple):
    """How many of a text's letters an encoder's tokenizer loses."""

    text: str
    lost: int
    letters: int


def encodable(text: str) -> str:
    """The text in NFC, as tokenizers were trained on it, and without lone surrogates."""
    return composed(text).encode(errors="replace").decode()


def check_spelling(tokenizer: Any, texts: Iterable[str], model: str, advice: str) -> set[str]:
    """Refuse texts of which an encoder's tokenizer loses too many letters in all.

    Returns the few texts, if any, of which it loses more than half.
    """
    losses = list(_lost_letters(tokenizer, dict.fromkeys(texts)))
    lost, letters = sum(one.lost for one in losses), sum(one.letters for one in losses)
    if lost > MOST_LOST_BY_AN_ENCODER * letters:
        worst = max(losses, key=lambda one: one.lost)
        raise UserError(
            f"The tokenizer of {model} cannot spell {lost / letters:.0%} of the letters in texts "
            f"such as {worst.text[:30]!r}. {advice}"
        )
    return {one.text for one in losses if 2 * one.lost > one.letters}


def _lost_letters(tokenizer: Any, texts: Iterable[str]) -> Iterator[LostLetters]:
    remaining = iter(texts)
    while some := list(islice(remaining, TEXTS_AT_ONCE)):
        # An emoji would take the word that it touches with it.
        bare = [_NO_LETTERS.sub(" ", encodable(text)) for text in some]
        encoded = tokenizer(bare, add_special_tokens=False, verbose=False)["input_ids"]
        for text, letters, ids in zip(some, bare, encoded, strict=True):
            count = kept = _letters_in(letters)
            if tokenizer.unk_token_id in ids:
                kept = _letters_in(tokenizer.decode(ids, skip_special_tokens=True))
            yield LostLetters(text, max(0, count - kept), count)


def _letters_in(text: str) -> int:
    # Some tokenizers take Korean syllables apart.
    return len(_LETTER.findall(composed(text)))
