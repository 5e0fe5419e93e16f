"""Choosing a label with a model that writes nothing: an NLI model, or a classifier."""

from collections.abc import Mapping, Sequence

from harness import Classify, Steps, UserError, folded
from harness.backends import ENTAILMENT
from harness.util import some_of
from harness_tasks.kinds import template
from harness_tasks.kinds.options import LABEL, Prompting


def label_scores(
    options: Prompting, row: Mapping[str, str], classes: Sequence[str]
) -> Steps[list[float]]:
    """Ask a classifier or an NLI model for the log-probability of each label."""
    row = options.with_label_list(row)
    values = "\n".join(row[name] for name in options.columns())
    premise = template.fill(options.premise, row) if options.premise else values
    if hypothesis := hypothesis_of(options, classes):
        replies = yield [
            Classify(premise, hypothesis=template.fill(hypothesis, {**row, LABEL: words}))
            for words in options.labels.values()
        ]
        return [reply.classes[ENTAILMENT] for reply in replies]
    names = [_class_of(label, options, classes) for label in options.labels]
    stated = (
        template.fill(options.hypothesis, row) if options.classes and options.hypothesis else None
    )
    [reply] = yield [Classify(premise, hypothesis=stated)]
    return [reply.classes[name] for name in names]


def hypothesis_of(options: Prompting, classes: Sequence[str]) -> str | None:
    """Return the hypothesis's template, or None unless each label gets its own hypothesis."""
    if ENTAILMENT not in classes or options.classes:
        return None
    return options.hypothesis or f"{template.ending(options.prompt)} {{{LABEL}}}".strip()


def _class_of(label: str, options: Prompting, classes: Sequence[str]) -> str:
    names = [options.classes[label]] if options.classes else [label, options.labels[label]]
    if found := [known for name in names for known in classes if folded(known) == folded(name)]:
        return found[0]
    raise UserError(
        f"The model has no class {names[0]!r}. Say with classes.LABEL=CLASS which of "
        f"{some_of(classes, shown=10)} stands for each label."
    )
