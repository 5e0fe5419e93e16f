"""How a chat template frames the model's turn, found by rendering one exchange."""

from collections.abc import Callable
from typing import TypeVar

from harness import UserError
from harness.backends import REASONING_MARKUPS, ReasoningMarkup
from harness_plugins.backends.local.vocabulary import Chat, Vocabulary

T = TypeVar("T")

_QUESTION = {"role": "user", "content": "¶"}
_ANSWER = {"role": "assistant", "content": "§"}


class AssistantTurn:
    """The text and tokens that a chat template puts around the model's reply."""

    def __init__(self, vocabulary: Vocabulary, *, think: bool) -> None:
        self._vocabulary = vocabulary
        self.header = self._after_question(Chat([_QUESTION]))
        """The generation prompt: what follows the question if the model is not asked to reason."""
        answered = self._after_question(Chat([_QUESTION, _ANSWER], closed=True))
        self.end = vocabulary.control_token_starting(answered.rpartition("§")[2].strip())
        """The end-of-turn token. Many checkpoints name it nowhere but in the template."""
        self.lead = _lead(self.header, answered.rpartition("§")[0])
        """The text after the header that skips the reasoning. Most templates need none."""
        header = self._after_question(Chat([_QUESTION], think))
        opened = _left_open(header)
        self.opening = header[header.rindex(opened.start) :].rstrip() if opened else ""
        """The start of the model's reasoning, where the template writes it."""
        pause = next((m.pause for m in REASONING_MARKUPS if m.end in (self.lead or "")), "")
        self.pause = vocabulary.control_token_starting(pause)
        """The token that ends a message, where reasoning is a message of its own."""
        is_closed = any(markup.end in header for markup in REASONING_MARKUPS)
        is_known = any(markup.end in vocabulary.template for markup in REASONING_MARKUPS)
        self.may_reason = bool(think or opened or pause or (is_known and not is_closed))

    def _after_question(self, chat: Chat) -> str:
        return apply_template(self._vocabulary.render_chat, chat).rpartition("¶")[2]


def apply_template(apply: Callable[[Chat], T], chat: Chat) -> T:
    """Call `apply` on the chat, and turn a failure of the template into a `UserError`."""
    try:
        return apply(chat)
    except Exception as error:  # A template is a program, and can raise anything.
        raise UserError(
            f"The model's chat template fails ({str(error)[:200]}). "
            "--set model.chat=false prompts it with plain text."
        ) from error


def _left_open(header: str) -> ReasoningMarkup | None:
    """The markup of the reasoning that the header starts and does not end, if there is any."""
    started = (markup for markup in REASONING_MARKUPS if markup.start in header)
    return next((m for m in started if m.end not in header[header.rindex(m.start) :]), None)


def _lead(header: str, before_answer: str) -> str | None:
    """The text between the header and the answer, if any.

    `before_answer` is what the template writes before the answer in a finished exchange.
    """
    follows = before_answer.removeprefix(header) if before_answer.startswith(header) else None
    if opened := _left_open(header):
        # Many templates drop the reasoning from a finished exchange, with its markup.
        usual = f"\n{opened.end}\n\n" if header.endswith("\n") else opened.end
        return follows if follows and opened.end in follows else usual
    if follows is None:
        return "" if any(markup.end in header for markup in REASONING_MARKUPS) else None
    # Such as gpt-oss's final channel. A space belongs to the answer's first token.
    return follows if follows.strip() and not follows.endswith(" ") else None
