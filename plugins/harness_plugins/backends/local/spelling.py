"""Text that a tokenizer cannot spell, and drops or replaces with its unknown token."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache

from harness import UserError
from harness.data import composed
from harness.util import some_of
from harness_plugins.backends.local.vocabulary import Vocabulary

# Of a text's letters, by their bytes. Tokens would say little: one can stand for a whole sentence.
MOST_LOST = 0.25
# Of the prompts that are asked together. Real data has the odd row in ornamental letters.
MOST_UNREADABLE = 0.1


class Spelling:
    def __init__(self, vocabulary: Vocabulary, end_ids: set[int]) -> None:
        self._vocabulary = vocabulary
        # Tokenizers that can spell every byte often give their end token as the unknown one.
        is_framing = vocabulary.unknown_id in {vocabulary.start_id, *end_ids}
        self._unknown = None if is_framing else vocabulary.unknown_id
        self._bare = vocabulary.encode("a")
        self._after_a_word = cache(lambda character: vocabulary.encode(f"a{character}"))

    def has_gaps(self, text: str, ids: Sequence[int]) -> bool:
        return self._has_unknown(ids) or any(map(self._drops, set(text)))

    def check_all(self, text: str, ids: Sequence[int]) -> None:
        """For a text that is scored: all that cannot be spelt would be equally likely."""
        if self.has_gaps(text, ids) or (text.strip() and not ids):
            raise self._refusal(repr(text.strip()[:40]), text)

    def check_most(self, texts: Collection[str]) -> None:
        """For texts that are read or learnt, which an emoji or an accent does not spoil."""
        unreadable = [text for text in map(composed, texts) if self._is_unreadable(text)]
        if len(unreadable) > MOST_UNREADABLE * len(texts):
            text = unreadable[0]
            start = text.index(next(filter(self._lacks, filter(str.isalpha, text))))
            raise self._refusal(f"much of the text around {text[start : start + 40]!r}", text)

    def _is_unreadable(self, text: str) -> bool:
        sizes = {c: n * len(c.encode()) for c, n in Counter(text).items() if c.isalpha()}
        lost = sum(size for letter, size in sizes.items() if self._lacks(letter))
        return lost > MOST_LOST * sum(sizes.values())

    def _has_unknown(self, ids: Sequence[int]) -> bool:
        return self._unknown is not None and self._unknown in ids

    def _drops(self, character: str) -> bool:
        """Letters only, since a tokenizer may drop spaces and invisible marks on purpose."""
        return character.isalpha() and self._after_a_word(character) == self._bare

    def _lacks(self, character: str) -> bool:
        return self._drops(character) or self._has_unknown(self._after_a_word(character))

    def _refusal(self, what: str, text: str) -> UserError:
        lacking = some_of([repr(each) for each in dict.fromkeys(text) if self._lacks(each)])
        return UserError(
            f"{self._vocabulary.name} cannot spell {what}: its tokenizer lacks "
            f"{lacking or 'some of it'}. Choose a model that was made for this language."
        )
