"""A way to reach a model."""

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
    """What a model's weights take of this machine's memory."""

    parameters: int
    bytes: float


class Backend(ABC):
    """Answers requests for the model that `--model NAME:TARGET` names.

    Opening one checks that the model can be run, and loads nothing large: a run that the cache
    can answer never calls `generate`, `log_probabilities`, `classify` or `tag`. Those yield
    replies as they are ready, in any order, and each yield is saved before the next is asked for.
    """

    Options: ClassVar[type[options.Options]] = options.Options
    libraries: tuple[str, ...] = ()
    """The distributions whose versions a run records."""
    variant_of: ClassVar[str] = ""
    """The backend whose models this one changes, as by quantising them. They are its parents."""
    classes: tuple[str, ...] = ()
    """For a model that writes nothing, and answers `classify`. In lower case."""

    cache_name: ClassVar[str]
    """What its cached replies are kept under, with `identity`. By default it is `MODULE:CLASS`.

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
        """For `study --dry-run`, so without a download. `parameters` are the catalogue's."""
        return None

    @abstractmethod
    def identity(self) -> dict[str, Json]:
        """Everything besides the request that decides a reply. Cached replies are kept under it."""

    def former_identities(self) -> Sequence[dict[str, Json]]:
        """What `identity` was in earlier versions whose cached answers are still worth using.

        Their replies without an answer are asked again.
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
        """For a classifier: give the log-probability of each of its `classes`."""
        raise UserError(f"{self.target} is no classifier.")

    def tag(self, requests: Sequence[Tag]) -> Iterator[Mapping[Tag, Reply]]:
        """For a tagger: give each word of each request a label."""
        raise UserError(f"{self.target} is no tagger.")

    def has_likelihoods(self) -> bool:
        """Whether `log_probabilities` works. Classification reads generated text if not."""
        return type(self).log_probabilities is not Backend.log_probabilities

    def uses_chat(self, request: Request) -> bool | None:
        """Whether the request goes through a chat template. None where that has no meaning."""
        return None

    def named_stages(self) -> Collection[str]:
        """The stages that the options single out, so that a misspelt one can be refused."""
        return ()

    def count_tokens(self, text: str) -> int:
        """A backend without a tokenizer can keep this estimate, which errs on the high side."""
        return math.ceil(len(text.encode(errors="replace")) / 3)

    def spare_tokens(self, request: Request) -> int:
        """What the context has left after the prompt and its answer. Negative if too little."""
        return sys.maxsize

    def render(self, request: Request) -> str:
        """The prompt as the model sees it."""
        return request.plain_text()

    def close(self) -> None:  # noqa: B027 (optional to override)
        """Give back the memory and connections that answering took."""
