"""What tasks ask of a model, and what comes back."""

from collections.abc import Collection, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from harness.backends.reasoning import answer_in
from harness.data.example import Output

ENTAILMENT = "entailment"
"""The class that makes a classifier an NLI model."""
FILTERED = "filtered"
"""The event of a reply that a content filter withheld, or that the model refused to give."""


class Exchange(NamedTuple):
    """An earlier question with its answer: a few-shot example, or an earlier stage."""

    question: str
    answer: str


@dataclass(frozen=True)
class Request:
    """What a task asks of a model. Yield one of its subclasses."""

    prompt: str
    history: tuple[Exchange, ...] = ()
    stage: str = ""
    verbatim: bool = False
    """Take `prompt` as lm-eval does: no chat template, no trimming, and no refusal if it is long.

    The start of a text that does not fit is dropped, and the reply has the event `truncated`.
    """
    about: Any = field(default=None, compare=False, repr=False)
    """Whatever `Task.right_answer` needs to know. It is no part of the request."""

    def messages(self) -> list[dict[str, str]]:
        """The conversation for a chat template or a chat API."""
        turns = [text for exchange in self.history for text in exchange] + [self.prompt]
        return [
            {"role": "assistant" if index % 2 else "user", "content": text.strip()}
            for index, text in enumerate(turns)
        ]

    def plain_text(self) -> str:
        """The conversation as one text, for a model without a chat template."""
        earlier = (
            question + ("" if question[-1:].isspace() else " ") + answer
            for question, answer in self.history
        )
        return "\n\n".join([*earlier, self.prompt])


@dataclass(frozen=True, kw_only=True)
class Generate(Request):
    """Ask for the most likely answer, token by token, up to the first of the `stop` strings."""

    max_tokens: int = 256
    stop: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    """The only answers that will do. A backend that can hold its model to them does so."""


@dataclass(frozen=True, kw_only=True)
class LogProbability(Request):
    """Ask how likely `continuation` is as the start of the answer."""

    continuation: str
    running_text: bool = False
    """Take `prompt` and `continuation` as one text, with a start token and no chat template.

    Exactly the continuation's characters are scored, wherever the tokenizer would have cut.
    """
    whole_answer: bool = False
    """Also score that the answer ends here, with the end of the model's turn, text or line."""


@dataclass(frozen=True, kw_only=True)
class Classify(Request):
    """Ask a classifier how likely its classes are. To an NLI model, `prompt` is the premise."""

    hypothesis: str | None = None

    def plain_text(self) -> str:
        return self.prompt if self.hypothesis is None else f"{self.prompt}\n=> {self.hypothesis}"


@dataclass(frozen=True)
class Tag(Request):
    """Ask a tagger for each word's label, which is "" for none: `Tag(stage, words, marked)`."""

    prompt: str = field(init=False)
    """The words as one text, with the marked ones in brackets."""
    history: tuple[Exchange, ...] = field(init=False, default=())
    verbatim: bool = field(init=False, default=False)
    about: Any = field(init=False, default=None, compare=False, repr=False)
    words: tuple[str, ...] = ()
    marked: Collection[int] = ()
    """The positions of the words that the question is about, such as a cue that has roles."""

    def __post_init__(self) -> None:
        shown = (f"[{word}]" if at in self.marked else word for at, word in enumerate(self.words))
        object.__setattr__(self, "prompt", " ".join(shown))
        object.__setattr__(self, "marked", tuple(sorted(self.marked)))


@dataclass(frozen=True)
class Reply:
    """A model's answer to one request. Which fields are filled depends on the kind of request."""

    raw: str = ""
    """All that the model wrote."""
    stop: tuple[str, ...] = ()
    log_probability: float | None = None
    cut_off: bool = False
    """The model had not finished when its tokens ran out."""
    prompt_tokens: int = 0
    reply_tokens: int = 0
    seconds: float = 0.0
    """This reply's share of the time that the model worked."""
    greedy: bool | None = None
    """Each token of the continuation was the most likely one. None if the backend cannot tell."""
    events: Sequence[str] = ()
    """What the backend did other than asked. The run counts the examples that had each."""
    classes: Mapping[str, float] = field(default_factory=dict)
    """A classifier's log-probabilities."""
    verbatim: bool = False
    """As the request was. A stop string then ends even an answer that has not begun."""
    labels: Sequence[str] = ()
    """A tagger's label for each word."""

    @property
    def text(self) -> str:
        """The answer alone: what follows any reasoning, up to the first stop string."""
        return self.untrimmed_text.strip()

    @property
    def untrimmed_text(self) -> str:
        """As `text`, with the white space around it."""
        return answer_in(self.raw, self.stop, verbatim=self.verbatim)


Steps: TypeAlias = Generator[Sequence[Request], Sequence[Reply], Output]
"""A generator that yields lists of requests, is sent their replies, and returns its result."""
