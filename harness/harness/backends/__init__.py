"""What a backend implements, the requests that it answers, and the runner that sends them."""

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
