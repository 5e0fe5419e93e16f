"""A document of an lm-eval task as an example, the same whether it is run here or imported."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeAlias

from pydantic import NonNegativeInt

from harness import Example, Options, Task
from harness.util import Json, digest

PREFIX = "lm-eval:"
DEFAULT_SEED = 1234

Sample: TypeAlias = Example[str, dict[str, Json]]
Asked: TypeAlias = Sequence[Sequence[Any]]
"""The arguments of each of a document's requests."""


class LmEvalOptions(Options):
    shots: NonNegativeInt | None = None
    seed: int = DEFAULT_SEED
    chat: bool = False
    language: str = "und"


class SampleTask(Task[str, dict[str, Json], str | float]):
    """The input is only an id: lm-eval does not say which of a document's fields are its gold."""

    Options = LmEvalOptions
    options: LmEvalOptions
    prompt_options = ("shots", "seed", "chat")
    # The budget is part of a task's definition, and its filters find the answer in what came.
    writes_to_the_budget = True
    gold_type, output_type = dict[str, Json], str | float

    def __init__(self, options: LmEvalOptions, split: str | None = None) -> None:
        super().__init__(options, split)
        self.language = options.language

    def unranked(self) -> list[str]:
        """No split is kept out of rankings, since lm-eval often calls a local data file `train`."""
        return []

    def deduplication_key(self, input: str) -> str:
        return self._documents[input]

    @cached_property
    def _documents(self) -> dict[str, str]:
        return {example.input: digest(example.gold) for example in self.examples()}


def split_of(config: Json) -> str:
    return str(config.get("test_split") or config.get("validation_split") or "test")


def sample(id: str, kind: str, document: Json, target: str, asked: Asked) -> Sample:
    choices = _choices(asked) if kind == "multiple_choice" else []
    if target.isdecimal() and target not in choices and int(target) < len(choices):
        target = choices[int(target)]
    return Example(id, id, {"document": document, "target": target}, group=id)


def output_of(kind: str, asked: Asked, responses: Sequence[Any]) -> str | float:
    """What `harness show` displays: a text, the likeliest choice or a log-probability."""
    if kind == "multiple_choice":
        choices = _choices(asked)
        return choices[max(range(len(choices)), key=lambda at: responses[at][0])]
    first = responses[0]
    return first if isinstance(first, str | float) else float(first[0])


def _choices(asked: Asked) -> list[str]:
    # For mutual information, each choice is asked again with no context.
    pairs = [pair for pair in asked if pair[0]] or asked
    continuations = [str(continuation).strip() for _, continuation in pairs]
    if len(set(continuations)) > 1:
        return continuations
    return [context.rpartition("\n")[2].strip() for context, _ in pairs]
