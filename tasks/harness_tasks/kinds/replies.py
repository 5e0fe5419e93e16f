"""The label that a reply plainly is. Sentences are not read, since any of them may say "not"."""

import json
from collections.abc import Iterator, Mapping

import regex

from harness import folded, split_words
from harness.data import composed
from harness.util import Json
from harness_tasks.kinds.labels import spelling

# What can stand around a label and leave its meaning alone. A question mark does not.
_MARKUP = r"\s*_`$\\\p{Quotation_Mark}"
_OPENING = regex.compile(rf"[{_MARKUP}\p{{Open_Punctuation}}#>¡]|[-•] ")
_CLOSING = regex.compile(
    rf"(?V1)[[{_MARKUP}\p{{Close_Punctuation}}\p{{Sentence_Terminal}}]--[?？؟⁇⁈⁉‽፧]]"
)
MOST_MARKUP = 8

_FENCED = regex.compile(r"```\w*\n(.*)```", regex.DOTALL)
_TAGGED = regex.compile(r"<(?!s>|del>)(\w+)>([^<>]*)</\1>")
_BOXED = regex.compile(r"\\boxed\{(?:\\text\w*\{)?([^{}]*)\}|<answer>([^<>]*)</answer>")
# The colon in a text such as 3:1 does not count.
_COLON = regex.compile(r"[:：](?<!\d.(?=\d))")
_LIST_ITEM = regex.compile(r"\s*([-•*+]|\d+[.)])\s")
_OPTION_LETTER = regex.compile(r"\b\w\)")
_ENDS_A_THOUGHT = regex.compile(r"(^|[:：\p{Sentence_Terminal}])[\s*_]*$")


class LabelReader:
    def __init__(self, labels: Mapping[str, str], language: str, cue: str = "") -> None:
        """`cue` is what the prompt ends with, such as `Answer:`."""
        self._language, self._labels = language, labels
        self._cue = split_words(cue, language)[-1:]
        words = {spelling(text, language): key for key, text in labels.items()}
        # No prompt of ours shows a key, so a number in a reply is not one.
        keys = {spelling(key, language): key for key in labels if not _is_number(key)}
        self._named = keys | words

    def read(self, reply: str, *, has_conclusion: bool = True) -> str:
        """The label's key, or "" if the reply is not plainly one label.

        The last line is no conclusion where a reply was cut off, or where a base model ran on.
        """
        text = fenced[1] if (fenced := _FENCED.fullmatch(reply.strip())) else reply
        if label := self._alone(text) or self._in_json(text):
            return label
        lines = [line for line in text.split("\n") if any(map(str.isalnum, line))]
        stated = {self._alone(line) or self._marked(line) for line in lines} - {""}
        if len(stated) != 1:
            return ""
        label = stated.pop()
        is_first = self._alone(lines[0]) or (self._marked(lines[0]) and self._has_cue(lines[0]))
        if is_first and not self._names_another(text, label):
            return label
        return label if has_conclusion and self._concludes(text, lines[-1], label) else ""

    def begins_another(self, label: str) -> bool:
        own = folded(self._labels[label], self._language)
        others = (words for key, words in self._labels.items() if key != label)
        return any(folded(words, self._language).startswith(own) for words in others)

    def _alone(self, text: str) -> str:
        """Match a bare label. Markup comes off bit by bit, since a label such as `(a)` has some."""
        text = _TAGGED.sub(r"\2", text).strip()
        cuts = sorted(
            (start + end, start, end)
            for start in _opening_lengths(text)
            for end in _closing_lengths(text)
        )
        names = (spelling(text[start : len(text) - end], self._language) for _, start, end in cuts)
        return next((self._named[name] for name in names if name in self._named), "")

    def _in_json(self, text: str) -> str:
        """Find the one value that is a label. The others may be a reason, but no other answer."""
        try:
            values = list(_values(json.loads(text, parse_int=str, parse_float=str)))
        except (ValueError, RecursionError):
            return ""
        read = [(self._alone(value), value) for value in map(str, values)]
        answers = {label for label, value in read if label or not self._is_comment(value)}
        return answers.pop() if len(answers) == 1 else ""

    def _is_comment(self, value: str) -> bool:
        if _is_number(value):
            return not any(map(_is_number, self._labels.values()))
        return len(split_words(value)) > 2

    def _marked(self, line: str) -> str:
        if boxed := _BOXED.findall(line):
            labels = {self._alone("".join(contents)) for contents in boxed}
            return labels.pop() if len(labels) == 1 else ""
        *before, last = _COLON.split(line)
        # Two colons make a list, and not one answer.
        return self._alone(last) if len(before) == 1 else ""

    def _has_cue(self, line: str) -> bool:
        marker = split_words(_COLON.split(line)[0], self._language)
        return bool(_BOXED.search(line) or (self._cue and marker[-1:] == self._cue))

    def _concludes(self, text: str, line: str, label: str) -> bool:
        """An unknown marker may mean "wrong", so after one, no other label may have come up."""
        if _LIST_ITEM.match(line):
            return False
        if self._marked(line):
            return self._has_cue(line) or not self._names_another(text, label)
        previous = text.rpartition(line)[0].removesuffix("\n").rpartition("\n")[2]
        is_apart = bool(self._alone(line) and _ENDS_A_THOUGHT.search(previous))
        return is_apart and not self._names_another(text, label)

    def _names_another(self, text: str, label: str) -> bool:
        """Whether another label is named, in any inflection.

        A label of one letter counts only as a word in its own case, and not as in `A)`.
        """
        own, text = folded(self._labels[label], self._language), composed(text)
        whole, unlisted = folded(text, self._language), _OPTION_LETTER.sub("", text)
        for words in (words for key, words in self._labels.items() if key != label):
            other = folded(words, self._language)
            if len(words) == 1 and words.isascii():
                if regex.search(rf"(?a)(?<!\w){regex.escape(words)}(?!\w)", unlisted):
                    return True
            elif other in (whole.replace(own, "") if other in own else whole):
                return True
        return False


def _opening_lengths(text: str) -> Iterator[int]:
    length = 0
    yield length
    while length < MOST_MARKUP and (markup := _OPENING.match(text, length)):
        yield (length := markup.end())


def _closing_lengths(text: str) -> Iterator[int]:
    yield 0
    for length, character in enumerate(reversed(text[-MOST_MARKUP:]), start=1):
        if not _CLOSING.match(character):
            return
        yield length


def _values(parsed: Json) -> Iterator[Json]:
    if isinstance(parsed, dict | list):
        for member in parsed.values() if isinstance(parsed, dict) else parsed:
            yield from _values(member)
    else:
        yield parsed


def _is_number(text: str) -> bool:
    return bool(regex.fullmatch(r"-?\d+([.,]\d+)?", text))
