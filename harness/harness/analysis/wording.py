"""What a run's counts, its prompting and its reasons for having no rank mean, in words."""

from collections.abc import Sequence

from harness import registry
from harness.records.run import FAILURES

COUNTS = {
    "truncated": "prompts that were shortened to fit the model's context",
    "empty": "blank answers",
    "unparsed": "answers that were not in the format asked for",
    "cut_off": "replies that ran out of tokens; what they had written is scored",
    "filtered": "examples that a content filter or the model refused; they score 0",
    "ignored_files": "files of predictions that are not in the split",
    "examples_trained_on": "examples that the system was adapted on",
    "documents_trained_on": "documents that the system was trained on",
    "also_in_test": "training examples that were left out, since they are also test examples",
    "without_gold": "requests that were not taught, since the gold has no answer to them",
}
PROMPTING = {
    "chat": "prompted as chat",
    "plain": "prompted as plain text",
    "mixed": "prompted partly as chat and partly as plain text",
}
REASONS = {
    "sample": "it ran on the built-in sample",
    "train": "it ran on the training split",
    "limited": "it ran on the first examples only",
    "partial": "it covers only some of the examples",
    "oracle": "its prompts were made with knowledge of the right answers",
    "overlap": "it was trained on examples that it is scored on",
}


def count_meanings() -> dict[str, str]:
    return registry.count_meanings() | COUNTS


def why_unranked(reasons: Sequence[str]) -> str:
    """The reasons as a clause. One that a plugin gave is told by its name."""
    told = [REASONS.get(name, f"it is marked {name}") for name in reasons if name not in FAILURES]
    if failures := [name.replace("_", " ") for name in reasons if name in FAILURES]:
        told.append(f"most of its answers were {' or '.join(failures)}")
    return ", and ".join(told)
