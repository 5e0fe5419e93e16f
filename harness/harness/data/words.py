"""Splitting and folding text, in any script. Whatever compares or counts words comes here."""

import re
import unicodedata
from collections.abc import Iterator

import regex
from icu4py.breakers import WordBreaker

# Languages in which I and İ are the capitals of ı and i, by Unicode's SpecialCasing.txt.
_DOTTED_AND_DOTLESS_I = {"tr", "tur", "turkish", "türkçe", "az", "aze", "azerbaijani"}

# Two kinds of script put no spaces between words. In Chinese and Japanese a character is a
# syllable, and can stand for a word. In Thai and its neighbours it takes a dictionary to find one.
_SYLLABLE = r"[[\p{Line_Break=ID}\p{Line_Break=CJ}\p{Han}]&&[\p{L}\p{N}]]"
_THAI_LIKE = r"[\p{Line_Break=SA}&&\p{L}]"
_SPACED = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{_SYLLABLE}--{_THAI_LIKE}]"
_RUN = regex.compile(
    rf"(?V1)({_SYLLABLE}[{_SYLLABLE}\p{{M}}]*)|({_THAI_LIKE}[{_THAI_LIKE}\p{{M}}]*)|{_SPACED}+"
)
_WITH_ITS_MARKS = regex.compile(r".\p{M}*")
# Tibetan and Ethiopic put dots between words.
_UNSPACED = regex.compile(rf"(?V1)[{_SYLLABLE}{_THAI_LIKE}་፡]")
# Latin text without marks has only runs of letters and digits, which `re` finds much sooner.
_BEYOND_LATIN = re.compile(
    "[^\0-\xac\xae-\u02af\u2000-\u200a\u2010-\u2029\u202f-\u205f\u20a0-\u20cf]"
)
_LATIN_WORD = re.compile(r"[^\W_]+")

# Tags tell one flag from another.
_INVISIBLE = regex.compile(r"(?V1)[\p{Default_Ignorable_Code_Point}--[\U000e0020-\U000e007f]]")
# Ligatures, Arabic's positional forms, and full and half widths. All of NFKC would make 10² 102.
_SHAPES = re.compile("[\ufb00-\ufdff\ufe10-\ufe1f\ufe30-\uffef]+")
_ZERO_WIDTH_SPACE, _APOSTROPHE_AS_LETTER = "\u200b", "ʼ"
# French sets a space inside guillemets, and before some marks. German »points inwards«.
_FRENCH_SPACE = re.compile(r" (?:(?<=[«‹] )(?<![^ (\['’][«‹] )|(?=[;:!?]|[»›](?!\w)))")
_ACCENT_AS_APOSTROPHE = re.compile(r"[´`](?<=\w.)(?=\w)")
_PLAIN = {
    character: plain
    for characters, plain in {"’‘‚‛ʼ‹›": "'", "“”„‟«»": '"', "‐‑‒–—−": "-", "…": "..."}.items()
    for character in characters
}
_TYPOGRAPHIC = re.compile(f"[{''.join(_PLAIN)}]")
# Three zeros may be thousands, as in the German 1.000.
_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9][0-9]*))[.,](?:00?|0{4,})")


def composed(text: str) -> str:
    """Return the text in NFC, so that an accent is the same however it was saved."""
    return unicodedata.normalize("NFC", text)


def normalized(text: str) -> str:
    """Return the text with one kind of space, quote and dash, and letters of normal width."""
    text = _FRENCH_SPACE.sub("", " ".join(_plainly_spelt(text).split()))
    return _TYPOGRAPHIC.sub(lambda found: _PLAIN[found[0]], _ACCENT_AS_APOSTROPHE.sub("'", text))


def lowered(text: str, language: str = "und") -> str:
    """Return the text in lower case by the rules of its language, which matter for Turkish."""
    text = composed(text)
    if has_dotless_i(language):
        text = text.replace("I", "ı")
    # Python gives İ a second dot.
    return composed(text.lower().replace("i\u0307", "i"))


def folded(text: str, language: str = "und") -> str:
    """Return a key that is equal for texts that differ only in letter case and typography."""
    return composed(lowered(normalized(text), language).casefold())


def split_words(text: str, language: str = "und") -> list[str]:
    """Return a text's words in lower case. A word is a run of letters, digits and marks.

    Each Chinese or Japanese character counts as a word. ICU's dictionaries split Thai, Lao, Khmer
    and Burmese.
    """
    if not _BEYOND_LATIN.search(text):
        return _LATIN_WORD.findall(lowered(text, language))
    text = text.replace(_ZERO_WIDTH_SPACE, " ").replace(_APOSTROPHE_AS_LETTER, " ")
    found: list[str] = []
    for run in _RUN.finditer(lowered(_plainly_spelt(text), language)):
        if run[1]:
            found += _WITH_ITS_MARKS.findall(run[0])
        else:
            found += WordBreaker(run[0], "") if run[2] else [run[0]]
    return found


def word_starts(text: str) -> Iterator[int]:
    """Yield the index at which each word starts, for counting words.

    Words are separated by white space, or by ICU's dictionaries in scripts that have none.
    """
    for chunk in re.finditer(r"\S+", text):
        if chunk[0].isascii() or not _UNSPACED.search(chunk[0]):
            yield chunk.start()
            continue
        for run in _RUN.finditer(text, *chunk.span()):
            at = run.start()
            for word in WordBreaker(run[0], "") if run.lastindex else [run[0]]:
                yield at
                at += len(word)


def column_name(written: str) -> str:
    """Return the key of a table's column, which ignores letter case and spacing."""
    return " ".join(lowered(written).split())


def plain_number(text: str) -> str:
    """Return a key that is equal for `1` and for a spreadsheet's `1.0`, `1,0` or `1.00`.

    Other zeros can mean something, as in `007` or version `1.10`. Such texts stay as they are.
    """
    return found[1] if (found := _WHOLE_NUMBER.fullmatch(text)) else text


def has_dotless_i(language: str) -> bool:
    """Return whether the language pairs I with ı and İ with i, as Turkish and Azerbaijani do."""
    return language.lower().replace("_", "-").partition("-")[0] in _DOTTED_AND_DOTLESS_I


def _plainly_spelt(text: str) -> str:
    if not _BEYOND_LATIN.search(text):
        return composed(text)
    # Text from PDFs has Thai's vowel am in its two parts, which NFC leaves apart.
    visible = _INVISIBLE.sub("", text).replace("\u0e4d\u0e32", "\u0e33")
    return composed(_SHAPES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), visible))
