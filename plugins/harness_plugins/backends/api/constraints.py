"""Constrained decoding: the parameters with which servers restrict an answer to given choices."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from harness.util import Json

Constraint = dict[str, Json]
"""What is added to a request's body. Its first key is its name."""

KEYS = {"format", "grammar", "guided_choice", "response_format", "structured_outputs"}
BARE = ("grammar", "structured_outputs")
FIELD = "answer"
# For the braces, the field's name, white space, and the fence that llama-server allows.
WRAPPING_TOKENS = 32
OPENING = r"\s*(?:```(?:json)?\s*)?"
# The rest may be missing: a small model can spend its tokens on white space before the brace.
WRAPPED = re.compile(rf'{OPENING}(?:\{{\s*"{FIELD}"\s*:\s*)?("(?:[^"\\]|\\.)*")[\s}}`]*')


def constraints_for(
    choices: Sequence[str], software: str | None, *, chat: bool
) -> list[Constraint]:
    """The constraints that this server may support, the best first.

    JSON comes last, since the few-shot examples show a bare answer.
    """
    one_of: Json = {"type": "string", "enum": list(choices)}
    found: list[Constraint] = []
    if software == "llama.cpp":
        literals = " | ".join(map(_literal, choices))
        found.append({"grammar": f'root ::= " "? ({literals}) "\\n"?'})
    elif software == "vllm":
        texts: Json = [choice if chat else f" {choice}\n" for choice in choices]
        # The second is its name before version 0.12. vLLM passes over the one it does not know.
        found.append({"structured_outputs": {"choice": texts}, "guided_choice": texts})
    elif software == "ollama" and not chat:
        found.append({"format": one_of})
    if chat:
        # OpenAI takes only an object at the top.
        schema: Json = {
            "type": "object",
            "properties": {FIELD: one_of},
            "required": [FIELD],
            "additionalProperties": False,
        }
        named: Json = {"name": FIELD, "strict": True, "schema": schema}
        found.append({"response_format": {"type": "json_schema", "json_schema": named}})
    return found


def name_of(constraint: Constraint) -> str:
    return next(iter(constraint))


def tokens_for(choices: Sequence[str]) -> int:
    """A token budget for any choice, even with every letter escaped and a token for each sign."""
    return max(len(json.dumps(choice)) for choice in choices) + WRAPPING_TOKENS


def choice_in(answer: str, choices: Sequence[str], constraint: Constraint) -> str | None:
    """The choice that an answer gives, or None if it lacks the form of the constraint."""
    found = answer.strip() if name_of(constraint) in BARE else None
    if found is None and (wrapped := WRAPPED.fullmatch(answer)):
        with suppress(ValueError):
            found = json.loads(wrapped[1], strict=False)
    return found if found in choices else None


def is_unfinished_json(answer: str) -> bool:
    return bool(re.match(rf"{OPENING}(\{{|$)", answer))


def _literal(text: str) -> str:
    """GBNF knows fewer escapes than JSON."""
    escaped = re.sub(r'["\\\x00-\x1f]', lambda found: f"\\x{ord(found[0]):02x}", text)
    return f'"{escaped}"'
