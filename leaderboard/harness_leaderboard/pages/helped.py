"""What helped: one change at a time."""

from harness_leaderboard.pages import controls, html, wording
from harness_leaderboard.pages.forest import forest
from harness_leaderboard.pages.html import tag
from harness_leaderboard.queries.board import Board
from harness_leaderboard.queries.entrants import varying
from harness_leaderboard.queries.findings import Finding, findings, page_of
from harness_leaderboard.queries.helped import changes
from harness_leaderboard.tables import contents

SWEEP = "harness run --task germeval_cues --model smollm2-135m --set shots=0 --set shots=5"


def show(board: Board) -> None:
    if not (matches := changes(board)):
        html.show(
            tag(
                "p",
                "No two runs of one model differ in just one thing yet. This makes two that do:",
            ),
            html.command(SWEEP),
        )
        return
    with controls.row():
        names = {match.benchmark.id: match.benchmark.name for match in matches}
        benchmark = controls.narrow(
            "Benchmark", "benchmark", names, resets=("change",), width=controls.WIDE
        )
        matches = [match for match in matches if benchmark in (None, match.benchmark.id)]
        topics = controls.plain(sorted({match.topic for match in matches}))
        change = controls.narrow("Change", "change", topics)
        matches = [match for match in matches if change in (None, match.topic)]
        found = findings(board, page_of(matches, controls.page_number(matches)))
    forest(found, ("helped", "hurt"), _title, lambda f: wording.cost(f.match.a, f.match.b))
    controls.downloads(contents.of_findings(found), "helped")


def _title(finding: Finding) -> str:
    """The model, with what tells this pair from the benchmark's others."""
    benchmark, _, before, _, changed = finding.match
    same_model = [entrant for entrant in benchmark.entrants if entrant.base == before.base]
    return before.name_among([key for key in varying(same_model) if key != changed])
