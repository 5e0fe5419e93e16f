"""What a run's counts, its prompting and its reasons for having no rank mean, in words."""

from collections.abc import Sequence

from harness import registry
from harness.records.run import FAILURES, Run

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
    "without_gold": "requests that were not trained on, since the gold has no answer to them",
}
PROMPTING = {
    "chat": "prompted as chat",
    "plain": "prompted as plain text",
    "mixed": "prompted partly as chat and partly as plain text",
}
REASONS = {
    "sample": "{it} ran on the built-in sample",
    "train": "{it} ran on the training split",
    "limited": "{it} ran on the first examples only",
    "partial": "{it} covers only some of the examples",
    "oracle": "{its} prompts were made with knowledge of the right answers",
    "overlap": "{it} was trained on some of the test examples",
}


def count_meanings() -> dict[str, str]:
    return registry.count_meanings() | COUNTS


def sample_size(run: Run) -> str:
    """Such as `927 examples in 18 groups`. Groups are named only where they join examples."""
    examples = f"{run.examples:,} example{'s' * (run.examples != 1)}"
    groups = f" in {run.groups:,} group{'s' * (run.groups != 1)}"
    return examples + groups * (run.groups < run.examples)


def failures_in_words(reasons: Sequence[str]) -> str:
    """The reasons that are failed replies, such as `cut off or empty`."""
    return " or ".join(name.replace("_", " ") for name in reasons if name in FAILURES)


def why_unranked(reasons: Sequence[str], *, of_both: bool = False) -> str:
    """A clause about one run, or about two alike. A plugin's reason is given by its name."""
    it, its = ("each", "their") if of_both else ("it", "its")
    clauses = [
        REASONS[name].format(it=it, its=its) if name in REASONS else f"{it} is marked {name}"
        for name in reasons
        if name not in FAILURES
    ]
    if failures := failures_in_words(reasons):
        clauses.append(f"most of {its} answers were {failures}")
    return ", and ".join(clauses)
