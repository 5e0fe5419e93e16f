"""The task: the log-probability of every window, after the text that precedes it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeInt, TypeAdapter

from harness import (
    Example,
    Explanation,
    LogProbability,
    Prediction,
    Steps,
    Toolkit,
    UserError,
    unknown,
)
from harness.data import read_documents
from harness.tasks import Piece
from harness.util import Json
from harness_tasks import credits
from harness_tasks.benchmarks.perplexity import corpora, windows
from harness_tasks.benchmarks.perplexity.metric import Size, bits_per_byte
from harness_tasks.own_data import CUSTOM, OwnDataOptions, OwnDataTask

DEFAULT_CORPUS = "news_de"
_NUMBER = TypeAdapter(float)


class PerplexityOptions(OwnDataOptions):
    corpus: str | None = None
    language: str | None = None
    window: Annotated[int, Field(ge=4)] = 1024
    context: NonNegativeInt = 512


@dataclass(frozen=True)
class Window:
    document: str
    start: int
    text: str


class Perplexity(OwnDataTask[Window, Size, float]):
    Options = PerplexityOptions
    options: PerplexityOptions
    prompt_options = ("context",)
    splits = ("test", "sample", CUSTOM)
    metrics = ("perplexity",)
    headline = "bits_per_byte"
    licence, credit = credits.PERPLEXITY
    input_type, gold_type, output_type = Window, Size, float

    def __init__(self, options: PerplexityOptions, split: str | None = None) -> None:
        super().__init__(options, split)
        if options.data:
            if options.corpus:
                raise UserError("data=PATH is a corpus of its own. Leave out corpus.")
            self.language = options.language or "und"
            return
        if options.language:
            raise UserError("language is for your own text: add --set data=PATH.")
        corpus = options.corpus or DEFAULT_CORPUS
        if corpus not in corpora.CORPORA:
            raise unknown("corpus", corpus, corpora.CORPORA)
        self.options = options.model_copy(update={"corpus": corpus})
        self.language = corpora.CORPORA[corpus].language

    def examples(self) -> list[Example[Window, Size]]:
        return [example for name in self._documents for example in self._examples_in(name)]

    def solve(self, window: Window, toolkit: Toolkit) -> Steps[Prediction[float]]:
        before = windows.preceding(
            self._documents[window.document], window.start, self.options.context
        )
        request = LogProbability(before.decode(), continuation=window.text, running_text=True)
        if (spare := toolkit.spare_tokens(request)) < 0:
            # Shortening it for one model would spoil the comparison.
            raise UserError(
                f"A window of {window.document} is {-spare} tokens too long for the model. "
                f"Lower window ({self.options.window} bytes) or context ({self.options.context})."
            )
        [reply] = yield [request]
        assert reply.log_probability is not None
        return Prediction(reply.log_probability, details={"tokens": reply.reply_tokens})

    def training_corpus(self) -> str | Path | None:
        corpus = self.options.corpus
        return self.options.data or (corpus if corpus in corpora.DIALOGUES else None)

    def running_texts(self) -> list[str]:
        return [text.decode() for text in self._documents.values()]

    def read_output(self, example: Example[Window, Size], written: Json) -> float:
        output = _NUMBER.validate_python(written)
        if not -math.inf < output <= 0:
            raise ValueError("the output must be the window's log-probability, which is at most 0")
        return output

    def explain(
        self, examples: Sequence[Example[Window, Size]], predictions: Sequence[Prediction[float]]
    ) -> list[Explanation]:
        return [
            Explanation(
                correct=None,
                lines=[
                    ("text", [Piece(example.input.text)]),
                    (
                        "bits per byte",
                        [Piece(f"{bits_per_byte(-prediction.output, example.gold.bytes):.4f}")],
                    ),
                ],
            )
            for example, prediction in zip(examples, predictions, strict=True)
        ]

    def _examples_in(self, name: str) -> list[Example[Window, Size]]:
        text = self._documents[name]
        spans = list(windows.cut(text, self.options.window))
        texts = [text[start:end].decode() for start, end in spans]
        return [
            Example(f"{name}:{start}", Window(name, start, window), Size(end - start, words), name)
            for (start, end), window, words in zip(
                spans, texts, windows.word_counts(texts), strict=True
            )
        ]

    @cached_property
    def _documents(self) -> dict[str, bytes]:
        if self.options.data:
            texts = read_documents(self.options.data)
        elif self.split != "sample":
            texts = corpora.CORPORA[self.options.corpus or DEFAULT_CORPUS].read()
        elif self.language in corpora.SAMPLES:
            texts = corpora.SAMPLES[self.language]()
        else:
            raise UserError("There are samples only for the German and the French corpora.")
        return {name: text.encode(errors="replace") for name, text in texts.items()}
