"""What helped: one change at a time, by lever."""

from itertools import groupby

from harness import Adaptation
from harness.analysis import RECIPES, RunInfo, labels
from harness_leaderboard.pages import controls, html, wording
from harness_leaderboard.pages.curves import show_curves
from harness_leaderboard.pages.forest import correction, forest
from harness_leaderboard.pages.html import tag
from harness_leaderboard.pages.searches import show_searches
from harness_leaderboard.queries.board import Benchmark, Board
from harness_leaderboard.queries.commands import Commands
from harness_leaderboard.queries.findings import PAGE_SIZE, Finding, findings, page_of
from harness_leaderboard.queries.helped import (
    LEVERS,
    adaptation_in,
    changes,
    lever_of,
    without_parent,
)
from harness_leaderboard.queries.wording import also_differs
from harness_leaderboard.tables import contents
from harness_leaderboard.tables.formats import cell_text

SWEEP = "harness run --task germeval_cues --model smollm2-135m --set shots=0 --set shots=5"


def show(board: Board) -> None:
    matches, alone = changes(board), list(without_parent(board))
    if not matches and not alone:
        html.show(
            tag(
                "p",
                "No two runs of one model differ in just one thing yet. This makes two that do:",
            ),
            html.command(SWEEP),
        )
        return
    with controls.row():
        benchmarks = [match.benchmark for match in matches] + [one.benchmark for one in alone]
        names = {one.id: one.name for one in benchmarks}
        benchmark = controls.narrow(
            "Benchmark", "benchmark", names, resets=("change",), width=controls.WIDE
        )
        matches = [match for match in matches if benchmark in (None, match.benchmark.id)]
        alone = [one for one in alone if benchmark in (None, one.benchmark.id)]
        topics = {match.topic for match in matches} | {one.made.recipe for one in alone}
        change = controls.narrow("Change", "change", controls.plain(sorted(topics)))
        matches = [match for match in matches if change in (None, match.topic)]
        found = findings(board, page_of(matches, controls.page_number(matches)))
    for lever, group in groupby(found, lambda finding: lever_of(finding.match)):
        some = list(group)
        html.show(tag("h2", LEVERS[lever]))
        forest(some, ("helped", "hurt"), _title, _remark)
        _show_recipes(list(filter(None, (adaptation_in(finding.match) for finding in some))))
    if found:
        html.show(correction(found))
        controls.downloads(contents.of_findings(found), "helped")
    if alone := [one for one in alone if change in (None, one.made.recipe)][-PAGE_SIZE:]:
        commands = Commands(board.catalogue)
        html.show(tag("h2", "Without a parent to compare"), (_alone(*a, commands) for a in alone))
        _show_recipes([one.made for one in alone])


def _show_recipes(adaptations: list[Adaptation]) -> None:
    distinct = {(made.name, made.created): made for made in adaptations}.values()
    show_searches(distinct)
    show_curves(distinct)


def _title(finding: Finding) -> str:
    """The model, with what tells this pair from the benchmark's others."""
    benchmark, after, before, _, changed = finding.match
    made = adaptation_in(finding.match)
    named = after if made else before
    same_model = [info for info in benchmark.infos if info.base == named.base]
    names = labels([info.setup_for_labels.without([changed]) for info in same_model])
    name = names[same_model.index(named)]
    return f"{name}: {made.recipe} on {made.task}" if made else name


def _remark(finding: Finding) -> str:
    _, after, before, *_ = finding.match
    if not (made := adaptation_in(finding.match)):
        return wording.cost(after, before)
    others = [told for told in also_differs(after, before) if not told.startswith(f"{RECIPES}:")]
    return wording.training_cost(made) + (f" Also {'; '.join(others)}." if others else "")


def _alone(
    benchmark: Benchmark, info: RunInfo, made: Adaptation, commands: Commands
) -> html.Content:
    run = info.run
    score = run.metrics.get(run.headline)
    scored = (
        f": {run.headline} {cell_text(score.value)} ({wording.interval(score)})" if score else ""
    )
    said = tag("p", html.run_link(run, benchmark.names[run.id]), f" on {benchmark.name}{scored}.")
    how = f"{made.parent} after {made.recipe}. {wording.training_cost(made)}"
    # A recipe that makes a system of a model, such as a tagger, starts from what cannot run alone.
    if run.catalogue and ":" not in run.catalogue.source:
        return [said, html.note(f"{how} Untrained, {made.parent} cannot do the task.")]
    return [
        said,
        html.note(how),
        html.script(commands.for_parent(info), "So this run itself cannot be matched."),
    ]
