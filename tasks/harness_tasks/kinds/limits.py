"""Where a written answer ends by default. No default cuts off a right answer."""

from collections.abc import Callable, Collection

from harness_tasks.kinds import template

LEAST_TOKENS = 256
BLANK_LINE = "\n\n"
# Only the longest references are worth tokenising.
REFERENCES_COUNTED = 50


def token_budget(references: Collection[str], count_tokens: Callable[[str], int]) -> int:
    """Allow 1.5 times the longest reference, in steps so large that an edit seldom changes it."""
    longest = sorted(references, key=_bytes)
    counts = (
        # A server's tokens can only be estimated, and it may need one for each byte of a script.
        max(count_tokens(text), _bytes(text) - len(text.encode("ascii", "ignore")))
        for text in longest[-REFERENCES_COUNTED:]
    )
    needed = 1.5 * max(counts, default=0)
    budget = LEAST_TOKENS
    while budget < needed:
        budget *= 2
    return budget


def next_prompt_stops(prompt: str, references: Collection[str]) -> tuple[str, ...]:
    """After examples, a base model goes on to make up the next prompt."""
    stop = BLANK_LINE + template.fixed_parts(prompt)[0].strip().partition("\n")[0]
    return () if any(stop in reference for reference in references) else (stop,)


def before_next_prompt(answer: str, prompt: str) -> str:
    """Cut off a made-up next prompt that no stop string caught, by the template's fixed text."""
    fixed = max(template.fixed_parts(prompt), key=lambda part: len(part.strip())).rstrip()
    first, blank, rest = answer.partition(BLANK_LINE)
    if not fixed.strip() or fixed not in rest:
        return answer
    return (first + blank + rest.partition(fixed)[0]).rpartition(BLANK_LINE)[0].strip()


def _bytes(text: str) -> int:
    return len(text.encode(errors="replace"))
