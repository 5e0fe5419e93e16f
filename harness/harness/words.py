"""Splitting and folding text, in any script. Whatever compares or counts words comes here."""

import unicodedata

import regex

# Languages in which I and İ are the capitals of ı and i, by Unicode's SpecialCasing.txt.
_DOTTED_AND_DOTLESS_I = {"tr", "tur", "az", "aze"}

# Scripts that put no spaces between words. Each of their characters stands for a word.
_UNSPACED = r"[[\p{Line_Break=ID}\p{Line_Break=CJ}\p{Line_Break=SA}\p{Han}]&&[\p{L}\p{N}]]"
_SPACED = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}]"
_WORD = regex.compile(rf"(?V1){_SPACED}[{_SPACED}\p{{M}}]*|{_UNSPACED}\p{{M}}*|\p{{M}}+")
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("’‘‚‛ʼ", "'") | dict.fromkeys("“”„‟", '"') | dict.fromkeys("‐‑", "-")
)


def composed(text: str) -> str:
    """In NFC, so that an accent is the same however it was saved."""
    return unicodedata.normalize("NFC", text)


def normalized(text: str) -> str:
    """Without the differences of typography: kinds of spaces, apostrophes and quotes."""
    return " ".join(composed(_INVISIBLE.sub("", text)).translate(_TYPOGRAPHY).split())


def lowered(text: str, language: str = "und") -> str:
    text = composed(text)
    if has_dotless_i(language):
        text = text.replace("I", "ı")
    # Python would give İ a second dot.
    return composed(text.replace("İ", "i").lower())


def folded(text: str, language: str = "und") -> str:
    """A key that is equal for texts that differ only in letter case and typography."""
    return composed(lowered(normalized(text), language).casefold())


def words(text: str, language: str = "und") -> list[str]:
    """The runs of letters, digits and marks, in lower case."""
    found: list[str] = _WORD.findall(lowered(_INVISIBLE.sub("", text), language))
    return found


def has_dotless_i(language: str) -> bool:
    return language.lower().replace("_", "-").partition("-")[0] in _DOTTED_AND_DOTLESS_I
