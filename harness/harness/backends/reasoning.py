"""Where the answer lies in what a model wrote."""

import re
from collections.abc import Iterable
from typing import NamedTuple

REASONING_START = "<think>"
"""The commonest tag that opens a model's reasoning."""
REASONING_END = "</think>"
"""The tag that closes the reasoning which `REASONING_START` opens."""


class ReasoningMarkup(NamedTuple):
    """How a family of models sets its reasoning apart."""

    start: str
    end: str
    needs_start: bool = False
    """Whether `end` counts only after `start`. If not, a chat template may have written `start`."""
    closing: str = ""
    """The text that follows the answer, if there is one."""
    pause: str = ""
    """The token that ends the reasoning's own message, after which the reply goes on."""


HARMONY = ReasoningMarkup(  # gpt-oss
    "<|channel|>", "<|channel|>final<|message|>", closing="<|return|>", pause="<|end|>"
)
REASONING_MARKUPS = (
    ReasoningMarkup(REASONING_START, REASONING_END),  # DeepSeek, Qwen, GLM and many more
    HARMONY,
    ReasoningMarkup("<|channel>", "<channel|>"),  # Gemma 4
    ReasoningMarkup("<unused94>", "<unused95>"),  # MedGemma
    ReasoningMarkup("[THINK]", "[/THINK]"),  # Mistral
    ReasoningMarkup("<seed:think>", "</seed:think>"),  # Seed
    ReasoningMarkup("<mm:think>", "</mm:think>"),  # MiniMax
    ReasoningMarkup("◁think▷", "◁/think▷"),  # Kimi
    ReasoningMarkup("<|START_THINKING|>", "<|END_THINKING|>"),  # Cohere
    ReasoningMarkup("<|inner_prefix|>", "<|inner_suffix|>"),  # Apertus
    ReasoningMarkup("<|begin_of_thought|>", "<|end_of_thought|>"),  # OpenThinker
    ReasoningMarkup("to=self<|message|>", "to=user<|message|>", pause="<|eom|>"),  # Muse
    ReasoningMarkup(  # Inkling
        "<|content_thinking|>",
        "<|content_text|>",
        closing="<|end_message|>",
        pause="<|end_message|>",
    ),
    ReasoningMarkup(  # Apriel
        "Here are my reasoning steps:", "[BEGIN FINAL RESPONSE]", closing="[END FINAL RESPONSE]"
    ),
    ReasoningMarkup(  # Granite 3.2
        "Here is my thought process:", "Here is my response:", needs_start=True
    ),
    ReasoningMarkup("<thought>", "</thought>", needs_start=True),  # EXAONE Deep
    ReasoningMarkup("<thinking>", "</thinking>", needs_start=True),
    ReasoningMarkup("<reasoning>", "</reasoning>", needs_start=True),
)
"""All the markups for reasoning that the harness recognises."""
WRAPPERS = {
    "<answer>": "</answer>",  # Hunyuan
    "<|START_RESPONSE|>": "<|END_RESPONSE|>",  # Cohere
    "<|START_TEXT|>": "<|END_TEXT|>",
    "<|begin_of_solution|>": "<|end_of_solution|>",  # OpenThinker
    "<|begin_of_box|>": "<|end_of_box|>",  # GLM-V
}
"""What some models put around their answer, whether they have reasoned or not."""
WRAPPERS_AFTER_REASONING = WRAPPERS | {"<response>": "</response>"}  # Granite 3.3, ERNIE

# A server that drops control tokens leaves the channels' names, with no space around them.
STRIPPED_HARMONY = re.compile(r"analysis([A-Z]|.*assistantfinal)", re.DOTALL)
FINAL_CHANNEL = re.compile(r"<\|channel\|>final[^<]{0,20}(<\|constrain\|>\w+)?<\|message\|>")


def after_reasoning(raw: str) -> str | None:
    """Return what follows the model's reasoning, or None if the reasoning has not ended."""
    text = _in_plain_harmony(raw.lstrip())
    opened = [markup for markup in REASONING_MARKUPS if text.startswith(markup.start)]
    for markup in opened or (each for each in REASONING_MARKUPS if not each.needs_start):
        # The last end counts, since a model may go on reasoning after the first.
        _, ended, rest = text.rpartition(markup.end)
        if ended:
            rest = rest.lstrip()
            return None if rest.startswith(markup.start) else _before(rest, markup.closing)
    return None if opened else raw


def answer_and_rest(raw: str, stop: Iterable[str], *, verbatim: bool = False) -> tuple[str, str]:
    """Split what follows any reasoning into the answer, and the rest from the stop string on.

    White space before the answer does not end it, unless the request was `verbatim`.
    """
    text = after_reasoning(raw) or ""
    if not verbatim:
        text = _unwrapped(text, WRAPPERS if text == raw else WRAPPERS_AFTER_REASONING)
    start = 0 if verbatim else len(text) - len(text.lstrip())
    # A stop string such as "\n\nQuestion:" may begin in the white space, and reach past it.
    found = (text.find(string, max(0, start - len(string) + 1)) for string in stop)
    end = min((index for index in found if index >= 0), default=len(text))
    return text[:end], text[end:]


def answer_in(raw: str, stop: Iterable[str], *, verbatim: bool = False) -> str:
    return answer_and_rest(raw, stop, verbatim=verbatim)[0]


def _in_plain_harmony(text: str) -> str:
    """gpt-oss's channels reach us in several spellings."""
    if STRIPPED_HARMONY.match(text):
        return HARMONY.start + text.replace("assistantfinal", HARMONY.end)
    return FINAL_CHANNEL.sub(HARMONY.end, text.removeprefix("<|start|>assistant"))


def _unwrapped(text: str, wrappers: dict[str, str]) -> str:
    for start, end in wrappers.items():
        if text.lstrip().startswith(start):
            return _before(text.lstrip().removeprefix(start).lstrip(), end)
    return text


def _before(text: str, end: str) -> str:
    return text.partition(end)[0] if end else text
