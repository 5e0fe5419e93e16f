"""The label that a reply plainly is. Sentences are not read, since any of them may say "not"."""

import json
from collections.abc import Iterator, Mapping

import regex

from harness import Json, folded, split_words
from harness_tasks.templated.labels import spelling

# What can stand around a label and leave its meaning alone. A question mark does not.
_MARKUP = r"\s*_`\p{Quotation_Mark}\p{Open_Punctuation}\p{Close_Punctuation}"
_OPENING = regex.compile(rf"[{_MARKUP}#>¡]|[-•] ")
_CLOSING = regex.compile(rf"(?V1)[[{_MARKUP}\p{{Sentence_Terminal}}]--[?？؟⁇⁈⁉‽፧]]")
MOST_MARKUP = 8

_FENCED = regex.compile(r"```\w*\n(.*)```", regex.DOTALL)
_TAGGED = regex.compile(r"<(?!s>|del>)(\w+)>([^<>]*)</\1>")
_MARKED = regex.compile(r"\\boxed\{(?:\\text\w*\{)?([^{}]*)\}|<answer>([^<>]*)</answer>")
# Not the colon of 3:1.
_COLON = regex.compile(r"[:：](?<!\d.(?=\d))")


class LabelReader:
    def __init__(self, labels: Mapping[str, str], language: str) -> None:
        self._language = language
        self._words = {spelling(text, language): key for key, text in labels.items()}
        # No prompt of ours shows a key, so a number in a reply is not one.
        keys = {spelling(key, language): key for key in labels if not key.lstrip("-").isdigit()}
        self._labels = keys | self._words

    def read(self, reply: str) -> str:
        """The label's key, or "" if the reply is not plainly one label."""
        text = fenced[1] if (fenced := _FENCED.fullmatch(reply.strip())) else reply
        return self._alone(text) or self._in_json(text) or self._in_lines(text)

    def begins_another(self, label: str) -> bool:
        own = tuple(name for name, key in self._words.items() if key == label)
        return any(name.startswith(own) for name, key in self._words.items() if key != label)

    def _alone(self, text: str) -> str:
        """With as little taken off as will do, since a label such as `(a)` can look like markup."""
        text = _TAGGED.sub(r"\2", text).strip()
        cuts = sorted(
            (start + end, start, end)
            for start in _opening_lengths(text)
            for end in _closing_lengths(text)
        )
        names = (spelling(text[start : len(text) - end], self._language) for _, start, end in cuts)
        return next((self._labels[name] for name in names if name in self._labels), "")

    def _in_json(self, text: str) -> str:
        """One value is a label. The others may be a reason or a confidence, but no rival answer."""
        try:
            values = list(_values(json.loads(text, parse_int=str)))
        except (ValueError, RecursionError):
            return ""
        answers = {self._alone(str(value)) for value in values if not _is_comment(value)}
        answers |= {self._alone(str(value)) for value in values} - {""}
        return answers.pop() if len(answers) == 1 else ""

    def _in_lines(self, text: str) -> str:
        """A last line such as `Answer: B`, or a first one that the rest does not take back."""
        lines = [line for line in text.split("\n") if any(map(str.isalnum, line))]
        stated = list(map(self._stated, lines))
        if len(found := set(stated) - {""}) != 1:
            return ""
        label, rest = found.pop(), folded(" ".join(lines[1:]), self._language)
        names_another = any(name in rest for name, key in self._words.items() if key != label)
        return label if stated[-1] or (stated[0] and not names_another) else ""

    def _stated(self, line: str) -> str:
        if marked := _MARKED.findall(line):
            labels = {self._alone(boxed or tagged) for boxed, tagged in marked}
            return labels.pop() if len(labels) == 1 else ""
        *before, last = _COLON.split(line)
        # Two colons make a list, and not one answer.
        return self._alone(line) or (self._alone(last) if len(before) == 1 else "")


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


def _is_comment(value: Json) -> bool:
    return isinstance(value, float) or (isinstance(value, str) and len(split_words(value)) > 2)
