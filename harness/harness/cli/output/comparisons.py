"""Comparisons, with the verdict first."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from harness.analysis.comparability import comparable_sets, obstacle
from harness.analysis.comparison import Comparison, labels_of, one_change_at_a_time
from harness.analysis.wording import sample_size
from harness.cli.output import runs
from harness.cli.output.printer import Printer, interval
from harness.records.run import Run
from harness.stats.verdicts import Difference

DIFFERENCE_COLUMNS = ("95% interval", "p", "verdict")
HOLM = "Each p is corrected for the number of comparisons on its benchmark (Holm's method)."


def print_comparison(out: Printer, comparison: Comparison) -> None:
    """What `compare` prints."""
    a, b = comparison.a, comparison.b
    out.say(comparison.summary(), "bold")
    shown = runs.shown_scores(out, comparison.metrics, a.headline)
    rows = [
        [name, f"{a.metrics[name].value:.4f}", f"{b.metrics[name].value:.4f}", *_cells(found, "A ")]
        for name, found in shown.items()
    ]
    out.table(["score", "A", "B", "A minus B", *DIFFERENCE_COLUMNS], rows, bold=a.headline)
    out.say(f"Both ran on {a.task}, {a.split} split, and are compared on {sample_size(a)}.")
    out.note(runs.constant_line(out, comparison.constant, a.headline))
    for side, run, label in zip("AB", (a, b), labels_of([a, b]), strict=True):
        out.say(f"{side}: {label} (run {run.id})")
        # The verdict has said why a side is not ranked.
        out.note(run.advice, *runs.model_lines(out, run), indent=runs.INDENT)
        out.note(*runs.count_lines(out, run.counts, run.examples), indent=runs.INDENT)
    if out.details and (differences := comparison.differences):
        out.table(["the setups differ in", "A", "B"], differences)
    out.note(runs.details_hint(len(comparison.metrics) - len(shown)))


def print_comparisons_among(out: Printer, made: Sequence[Run]) -> None:
    """Compare the runs of one command, and say why some runs of one task have no comparison."""
    for comparisons in one_change_at_a_time(made):
        _print_side_by_side(out, comparisons)
    for (a, *_), (b, *_) in pairwise(sorted(comparable_sets(made), key=lambda some: some[0].task)):
        if a.task == b.task and (found := obstacle(a, b)):
            out.say(f"There is no verdict between {a.id} and {b.id}. {found.reason}")


def _print_side_by_side(out: Printer, comparisons: Sequence[Comparison]) -> None:
    """The runs of one command on one benchmark, compared on the headline."""
    by_id = {run.id: run for c in comparisons for run in (c.b, c.a)}
    first, *_ = compared = list(by_id.values())
    headline, common = first.headline, common_reasons([run.unranked for run in compared])
    names = {
        run.id: marked_name(label, run.unranked, common)
        for run, label in zip(compared, labels_of(compared), strict=True)
    }
    if len(comparisons) == 1:
        out.say(f"Comparison on {title(first, ())}")
        out.say(comparisons[0].summary(), "bold")
    else:
        out.say(f"Comparison on {title(first, common)}", "bold")
        rows = [
            [names[run.id], f"{run.metrics[headline].value:.4f}", run.prompting or "-", run.id]
            for run in compared
        ]
        out.table(["model", headline, "prompting", "run"], rows)
    print_changes(out, [(names[c.a.id], names[c.b.id], c.metrics[headline]) for c in comparisons])
    out.note(HOLM if len(comparisons) > 1 else "")


def print_changes(out: Printer, changes: Iterable[tuple[str, str, Difference]]) -> None:
    if rows := [[a, b, *_cells(found)] for a, b, found in changes]:
        out.table(["model", "compared with", "difference", *DIFFERENCE_COLUMNS], rows)


def title(run: Run, unranked: Sequence[str]) -> str:
    typed = {k: v for k, v in run.data_settings.items() if k in run.invocation.settings}
    task = f"{run.task} {runs.settings_text(typed)}".strip()
    return f"{task}, {run.split} split{_rank_mark(unranked)}"


def common_reasons(unranked: Sequence[Sequence[str]]) -> list[str]:
    """The reasons for having no rank that all rows of a table share, which its title then gives."""
    return [reason for reason in unranked[0] if all(reason in some for some in unranked)]


def marked_name(name: str, unranked: Sequence[str], common: Sequence[str]) -> str:
    return name + _rank_mark([reason for reason in unranked if reason not in common])


def _rank_mark(reasons: Sequence[str]) -> str:
    return f", not ranked ({', '.join(reasons)})" if reasons else ""


def _cells(found: Difference, subject: str = "") -> list[str]:
    p = "-" if found.p is None else f"{found.p:.3f}" if found.p >= 0.001 else "<.001"
    is_decided = found.verdict != "undecided"
    verdict = f"{subject}is {found.verdict}" if subject and is_decided else found.verdict
    return [f"{found.difference:+.4f}", interval(found.low, found.high, sign="+"), p, verdict]
