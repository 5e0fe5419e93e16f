"""MOPO's first layer: crossover and mutation of prompts, by one sentence or one word at a time."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import regex

from harness import Exchange, Generate, Prediction, Steps
from harness.data import word_starts
from harness_plugins.recipes.search.mopo.instructions import (
    COMBINE,
    PARAPHRASE,
    Instruction,
    Instructions,
)
from harness_plugins.recipes.search.writer import unquoted

_PLACEHOLDER = re.compile(r"\{\{|\}\}|(\{[^{}\n]+\})")
_SENTENCE = regex.compile(r"(?m)\S.*?(?:[.?!](?= )|(?![.?!])\p{Sentence_Terminal}|$)")
_LETTERS = r"[\p{L}\p{M}_\p{Join_Control}]+"
_WORDS = regex.compile(rf"\{{[^{{}}\n]*\}}|#\w+#|({_LETTERS}(?:['’-]{_LETTERS})*)")
_ALL = regex.compile(r".+")
FEWEST_WORDS = 3
RULE = "Keep its language, and keep every word in curly braces."
# A small model keeps the braces only if it has seen that done.
EXAMPLES = {
    PARAPHRASE: (
        (["Describe {place} in one sentence."], "In a single sentence, say what {place} is like."),
        (["Nenne den Preis von {ware}."], "Gib an, was {ware} kostet."),
        (["Explain {term} to {reader}."], "Help {reader} to understand {term} in simple words."),
    ),
    COMBINE: (
        (["Describe {place}.", "Write a poem on {place}."], "Describe {place} in a short poem."),
        (
            ["Explain {term} to {reader}.", "Give {reader} an example of {term}."],
            "Explain {term} to {reader} with one example.",
        ),
    ),
}
FILL = "Give one word for the gap, other than '{avoided}'.\nText: {text}\nWord:"
FILL_EXAMPLES = (
    Exchange(FILL.format(avoided="short", text="Write a ___ poem about the sea."), "brief"),
    Exchange(FILL.format(avoided="Nenne", text="___ den Preis der Ware."), "Schätze"),
)


@dataclass(frozen=True)
class Offspring:
    prompt: str | None
    """None if the writer gave nothing."""
    parents: tuple[str, ...]
    """The prompts that it was made from."""
    origin: str
    instruction: Instruction | None = None


def placeholders_in(prompt: str) -> set[str]:
    return set(filter(None, _PLACEHOLDER.findall(prompt)))


class Operators:
    """Makes new prompts.

    Every random draw precedes its request, so replies can come in any order.
    """

    def __init__(self, instructions: Instructions, rng: random.Random) -> None:
        self._instructions = instructions
        self._rng = rng

    def offspring(self, population: Sequence[str], number: int) -> Steps[Prediction[Offspring]]:
        """Make one child. By `number`, it is a crossover, a paraphrase or a change of one word."""
        prompt = self._rng.choice(population)
        sentence = self._rng.choice(_sentences_in(prompt))
        partners = [
            (other, its[0])
            for other in population
            for its in _sentences_in(other)
            if its[0] not in prompt and placeholders_in(its[0]) == placeholders_in(sentence[0])
        ]
        if number % 3 == 0 and partners:
            other, its_sentence = self._rng.choice(partners)
            child = yield from self._written(COMBINE, sentence, (prompt, other), its_sentence)
        elif number % 3 == 2 and _words_in(sentence[0]):
            child = yield from self._with_a_word_changed(sentence)
        else:
            child = yield from self._written(PARAPHRASE, sentence, (prompt,))
        return Prediction(child)

    def _written(
        self, kind: str, sentence: regex.Match[str], parents: tuple[str, ...], *others: str
    ) -> Steps[Offspring]:
        instruction = self._instructions.draw(kind)

        def question(texts: Sequence[str]) -> str:
            shown = "".join(f"Instruction: {text}\n" for text in texts)
            return f"{instruction.text} {RULE}\n{shown}New instruction:"

        history = tuple(Exchange(question(old), new) for old, new in EXAMPLES[kind])
        texts = [sentence[0], *others]
        tokens = 32 + sum(map(len, texts)) // 2
        [reply] = yield [Generate(question(texts), history, kind, max_tokens=tokens, stop=("\n",))]
        new = "" if reply.cut_off else unquoted(reply.text)
        prompt = _replaced(sentence, new) if new else None
        return Offspring(prompt, parents, f"{kind}: {instruction.text}", instruction)

    def _with_a_word_changed(self, sentence: regex.Match[str]) -> Steps[Offspring]:
        text, parents = sentence[0], (sentence.string,)
        word = self._rng.choice(_words_in(text))
        change = self._rng.choice(("add", "drop", "replace"))
        if change == "drop":
            shorter = re.sub(r" +(?=[ .,:;?!])", "", _replaced(word, "")).strip()
            return Offspring(_replaced(sentence, shorter), parents, f"drop: {word[0]}")
        rest = f" {word[0]}" if change == "add" else ""
        question = FILL.format(avoided=word[0], text=_replaced(word, f"___{rest}"))
        [reply] = yield [Generate(question, FILL_EXAMPLES, "word", max_tokens=12, stop=("\n",))]
        if not (found := _WORDS.search(reply.text)) or not found[1]:
            return Offspring(None, parents, change)
        new = found[1]
        return Offspring(
            _replaced(sentence, _replaced(word, new + rest)), parents, f"{change}: {new}"
        )


def _sentences_in(prompt: str) -> list[regex.Match[str]]:
    """The prompt's sentences. A line such as `Text: {text}` counts only if there is no other."""
    every = list(_SENTENCE.finditer(prompt))
    worded = (one for one in every if len(_words_in(one[0])) >= FEWEST_WORDS)
    return list(worded) or every


def _words_in(text: str) -> list[regex.Match[str]]:
    """The words of a text with their positions, without its placeholders."""
    return [
        word
        for run in _WORDS.finditer(text)
        if run[1]
        for start, end in pairwise([*word_starts(run[1]), len(run[1])])
        if (word := _ALL.match(text, run.start() + start, run.start() + end))
    ]


def _replaced(found: regex.Match[str], new: str) -> str:
    return found.string[: found.start()] + new + found.string[found.end() :]
