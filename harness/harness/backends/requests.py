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
    """What a task asks of a model. Tasks yield its subclasses."""

    prompt: str
    history: tuple[Exchange, ...] = ()
    """The turns before the prompt, such as few-shot examples."""
    stage: str = ""
    """The name of the step, in a task that asks in several."""
    verbatim: bool = False
    """Take `prompt` as lm-eval does: no chat template, no trimming, and no refusal if it is long.

    The start of a text that does not fit is dropped, and the reply has the event `truncated`.
    """
    about: Any = field(default=None, compare=False, repr=False)
    """Any value that `Task.right_answer` needs. It is neither sent nor part of the cache key."""

    def messages(self) -> list[dict[str, str]]:
        """Return the conversation as messages, for a chat template or a chat API."""
        turns = [text for exchange in self.history for text in exchange] + [self.prompt]
        return [
            {"role": "assistant" if index % 2 else "user", "content": text.strip()}
            for index, text in enumerate(turns)
        ]

    def plain_text(self) -> str:
        """Return the conversation as one text, for a model without a chat template."""
        earlier = (
            question + ("" if question[-1:].isspace() else " ") + answer
            for question, answer in self.history
        )
        return "\n\n".join([*earlier, self.prompt])


@dataclass(frozen=True, kw_only=True)
class Generate(Request):
    """Ask for text by greedy decoding, up to a `stop` string. lm-eval calls it `generate_until`."""

    max_tokens: int = 256
    stop: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    """The only valid answers. A backend that can constrain its output is held to them."""


@dataclass(frozen=True, kw_only=True)
class LogProbability(Request):
    """Ask how likely `continuation` is after the prompt. lm-eval calls it `loglikelihood`."""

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
        """Return the premise, followed by the hypothesis if there is one."""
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
    """All that the model wrote, including any reasoning."""
    stop: tuple[str, ...] = ()
    """The request's stop strings. The runner fills them in."""
    log_probability: float | None = None
    cut_off: bool = False
    """Whether the model's tokens ran out before it had finished."""
    prompt_tokens: int = 0
    reply_tokens: int = 0
    seconds: float = 0.0
    """This reply's share of the time that the model worked."""
    greedy: bool | None = None
    """Whether each token of the continuation was the likeliest, or None if that is unknown."""
    events: Sequence[str] = ()
    """Names for what did not go as asked, such as `truncated`. Each becomes a count of the run."""
    classes: Mapping[str, float] = field(default_factory=dict)
    """A classifier's log-probability for each class."""
    verbatim: bool = False
    """Whether the request was `verbatim`. A stop string then ends even an answer that is blank."""
    labels: Sequence[str] = ()
    """A tagger's label for each word."""

    @property
    def text(self) -> str:
        """The answer alone: what follows any reasoning, up to the first stop string."""
        return self.untrimmed_text.strip()

    @property
    def untrimmed_text(self) -> str:
        """The same as `text`, but with the white space around it."""
        return answer_in(self.raw, self.stop, verbatim=self.verbatim)


Steps: TypeAlias = Generator[Sequence[Request], Sequence[Reply], Output]
"""A generator that yields lists of requests, is sent their replies, and returns its result."""
