"""A forest plot, with the sentence for each difference beside it."""

from collections.abc import Callable, Sequence
from itertools import groupby

from markupsafe import Markup

from harness_leaderboard.pages import html, wording
from harness_leaderboard.pages.html import tag
from harness_leaderboard.queries.findings import Finding
from harness_leaderboard.tables.formats import cell_text

MARGIN = 1.1
HOLM = "Intervals are 95%. Holm's method corrects p for the comparisons on this page."


def forest(
    findings: Sequence[Finding],
    sides: tuple[str, str],
    title: Callable[[Finding], str],
    remark: Callable[[Finding], str],
) -> None:
    """Each benchmark has a scale of its own. `sides` say what A and B are."""
    for _, group in groupby(findings, lambda finding: finding.match.benchmark.id):
        some = list(group)
        differences = [found for f in some if (found := f.comparison.headline)]
        ends = [abs(end or 0) for d in differences for end in (d.difference, d.low, d.high)]
        reach = MARGIN * max(ends, default=0) or 1
        rows = [_row(finding, reach, title(finding), remark(finding)) for finding in some]
        html.show(tag("h3", some[0].match.benchmark.name), _axis(some[0], reach, sides), rows)


def correction(findings: Sequence[Finding]) -> Markup | None:
    return html.note(HOLM) if len(findings) > 1 else None


def span(low: float | None, value: float, high: float | None, start: float, end: float) -> Markup:
    """A point with its interval, on a scale from `start` to `end`."""

    def at(number: float) -> float:
        return 100 * (number - start) / ((end - start) or 1)

    bar = None
    if low is not None and high is not None:
        bar = tag("span", kind="bar", style=f"left:{at(low):.2f}%;right:{100 - at(high):.2f}%")
    return tag("div", bar, tag("span", kind="point", style=f"left:{at(value):.2f}%"), kind="span")


def _axis(finding: Finding, reach: float, sides: tuple[str, str]) -> Markup:
    right, left = sides if finding.higher_is_better else sides[::-1]
    ends = [f"← {left}", f"{right} →"] if finding.higher_is_better is not None else []
    ticks = [cell_text(-float(reach)), "0", f"+{cell_text(float(reach))}"]
    run = finding.comparison.a
    about = f"Difference in {finding.score}, on {run.examples:,} examples in {run.groups:,} groups"
    scale = [
        tag("div", (tag("span", text) for text in texts), kind="ticks") for texts in (ends, ticks)
    ]
    return tag("div", tag("div", about), tag("div", scale), kind="finding axis")


def _row(finding: Finding, reach: float, title: str, remark: str) -> Markup:
    benchmark, a, b, names, _ = finding.match
    found, plot, figures = finding.comparison.headline, None, []
    if found:
        plot = span(found.low, found.difference, found.high, -reach, reach)
        scores = (cell_text(side.run.metrics[finding.score].value) for side in (a, b))
        figures = [" against ".join(scores), ": ", wording.difference(found), ". "]
    examples = html.link("Examples", "examples", benchmark=benchmark.id, a=a.run.id, b=b.run.id)
    whose = "Reference runs" if a.run.has_text == b.run.has_text else "With a reference run"
    links = [
        examples if a.run.has_text and b.run.has_text else whose,
        *([" · ", html.run_link(side.run, name)] for side, name in zip((a, b), names, strict=True)),
    ]
    text = [
        tag("div", title, kind="over") if title else None,
        tag("p", finding.sentence, kind="sentence"),
        html.note(figures, remark),
        html.note(links),
    ]
    verdict = found.verdict if found else "undecided"
    return tag("div", tag("div", text), tag("div", plot, kind="plot"), kind=f"finding {verdict}")
