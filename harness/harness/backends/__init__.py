"""The class that a backend extends, the requests that it answers, and their replies."""

from harness.backends.backend import Backend, Footprint
from harness.backends.budget import OverBudgetError, metering
from harness.backends.reasoning import (
    REASONING_END,
    REASONING_MARKUPS,
    REASONING_START,
    ReasoningMarkup,
    after_reasoning,
    answer_and_rest,
)
from harness.backends.requests import (
    ENTAILMENT,
    FILTERED,
    Classify,
    Exchange,
    Generate,
    LogProbability,
    Reply,
    Request,
    Steps,
    Tag,
)

__all__ = [
    "ENTAILMENT",
    "FILTERED",
    "REASONING_END",
    "REASONING_MARKUPS",
    "REASONING_START",
    "Backend",
    "Classify",
    "Exchange",
    "Footprint",
    "Generate",
    "LogProbability",
    "OverBudgetError",
    "ReasoningMarkup",
    "Reply",
    "Request",
    "Steps",
    "Tag",
    "after_reasoning",
    "answer_and_rest",
    "metering",
]
