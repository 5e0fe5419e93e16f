"""The class that every backend extends."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from harness import options
from harness.backends.requests import Classify, Generate, LogProbability, Reply, Request, Tag
from harness.util.errors import UserError
from harness.util.hashing import Json


class Footprint(NamedTuple):
    """The number of a model's parameters, and the bytes of memory that they take."""

    parameters: int
    bytes: float


class Backend(ABC):
    """Answers requests for the model that `--model BACKEND:TARGET` names.

    A subclass defines `identity` and `generate`. Its `__init__` checks that the model can be run,
    but loads nothing large, since the cache may be able to answer a whole run.

    `generate`, `log_probabilities`, `classify` and `tag` yield dictionaries from requests to
    replies, in any order. Each dictionary is cached before the next is asked for.
    """

    Options: ClassVar[type[options.Options]] = options.Options
    """The backend's options, which users set with `--set model.NAME=VALUE`."""
    libraries: tuple[str, ...] = ()
    """The installed packages whose versions a run records."""
    variant_of: ClassVar[str] = ""
    """The backend whose models this one loads in another form, as `bnb4` does those of `hf`."""
    classes: tuple[str, ...] = ()
    """The names of a classifier's classes, in lower case. Other models have none."""

    cache_name: ClassVar[str]
    """The name under which its replies are cached. By default, it is `MODULE:CLASS`.

    When you move or rename the class, set this to what it was, so that no reply is lost.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.cache_name = vars(cls).get("cache_name", f"{cls.__module__}:{cls.__name__}")

    def __init__(self, target: str, options: options.Options) -> None:
        self.target = target
        self.options = options

    @classmethod
    def footprint(cls, target: str, parameters: int | None, options: Any) -> Footprint | None:
        """Estimate the size of the weights without a download, for `study --dry-run`.

        `parameters` is the size in the catalogue, if it has one.
        """
        return None

    @abstractmethod
    def identity(self) -> dict[str, Json]:
        """Return everything besides the request that decides a reply.

        It is part of the cache key.
        """

    def former_identities(self) -> Sequence[dict[str, Json]]:
        """Return what `identity` was in earlier versions whose cached replies are still valid.

        A reply that holds no answer is asked for again all the same.
        """
        return ()

    @abstractmethod
    def generate(self, requests: Sequence[Generate]) -> Iterator[Mapping[Generate, Reply]]:
        """Write an answer to each request."""

    def log_probabilities(
        self, requests: Sequence[LogProbability]
    ) -> Iterator[Mapping[LogProbability, Reply]]:
        """Score each request's continuation. A backend that cannot need not define this."""
        raise UserError(f"{self.target} cannot give log-probabilities, which this task needs.")

    def classify(self, requests: Sequence[Classify]) -> Iterator[Mapping[Classify, Reply]]:
        """Give the log-probability of each of `classes`. Only a classifier defines this."""
        raise UserError(f"{self.target} is no classifier.")

    def tag(self, requests: Sequence[Tag]) -> Iterator[Mapping[Tag, Reply]]:
        """Give each word of each request a label. Only a tagger defines this."""
        raise UserError(f"{self.target} is no tagger.")

    def has_likelihoods(self) -> bool:
        """Return whether `log_probabilities` works.

        If not, tasks have the model write its label.
        """
        return type(self).log_probabilities is not Backend.log_probabilities

    def uses_chat(self, request: Request) -> bool | None:
        """Return whether the request gets a chat template, or None if that has no meaning."""
        return None

    def named_stages(self) -> Collection[str]:
        """Return the stages that the options name, so that a misspelt one can be refused."""
        return ()

    def count_tokens(self, text: str) -> int:
        """Return the number of tokens in a text. The default is an estimate on the high side."""
        return math.ceil(len(text.encode(errors="replace")) / 3)

    def spare_tokens(self, request: Request) -> int:
        """Return the tokens left in the context after the prompt and its answer.

        It can be negative.
        """
        return sys.maxsize

    def render(self, request: Request) -> str:
        """Return the prompt as the model sees it, for the run to store."""
        return request.plain_text()

    def close(self) -> None:  # noqa: B027 (optional to override)
        """Free the model's memory and connections."""
