"""The front page: monolingual against multilingual."""

from collections import Counter
from collections.abc import Sequence

from harness_leaderboard.pages import controls, html
from harness_leaderboard.pages.choosing import two_runs
from harness_leaderboard.pages.forest import correction, forest
from harness_leaderboard.pages.html import tag
from harness_leaderboard.pages.wording import language_name
from harness_leaderboard.queries.board import Board
from harness_leaderboard.queries.findings import PAGE_SIZE, Finding, findings, page_of
from harness_leaderboard.queries.pairs import Gap, languages, pairs
from harness_leaderboard.queries.wording import also_differs
from harness_leaderboard.tables import contents

SIDES = ("monolingual better", "multilingual better")
ANY_PAIR = "harness run --task TASK --model MONOLINGUAL --model COUNTERPART"
IN_FRENCH = "harness run --task fredsum_summary --task fredsum_qr --task dialogue_fr"
FRENCH_PAIRS = (
    f"{IN_FRENCH} --model claire-7b --model falcon-7b\n"
    f"{IN_FRENCH} --model claire-mistral-7b --model mistral-7b"
)


def show(board: Board) -> None:
    if known := {code: language_name(code) for code in languages(board)}:
        language = controls.choose("Language", "language", known)
        _counterparts(board, language)
    html.show(tag("h2", "Any other pair"))
    with controls.row():
        match = two_runs(board)
    if match:
        found = findings(board, [match])
        forest(found, ("A better", "B better"), lambda _: "", _what_else)
        controls.downloads(contents.of_findings(found), "pair")


def _counterparts(board: Board, language: str) -> None:
    matches, gaps = pairs(board, language)
    found = findings(board, page_of(matches, controls.page_number(matches)))
    here = " on this page" if len(matches) > PAGE_SIZE else ""
    html.show(tag("p", _answer(found, language_name(language), here), kind="answer"))
    if found:
        forest(found, SIDES, lambda finding: finding.match.topic, _what_else)
        html.show(correction(found))
        controls.downloads(contents.of_findings(found), "pairs")
    if gaps:
        html.show(tag("h2", "Not run yet"), map(_gap, gaps[:PAGE_SIZE]))
        if len(gaps) > PAGE_SIZE:
            html.show(html.note(f"And {len(gaps) - PAGE_SIZE} more."))
    elif not found:
        _how_to_start(board, language)


def _answer(found: Sequence[Finding], language: str, here: str) -> str:
    if not found:
        return f"No {language} model has been measured against its counterpart yet."
    verdicts: Counter[str] = Counter(
        difference.verdict
        for finding in found
        if (difference := finding.comparison.headline)
        and finding.comparison.is_testable
        and finding.match.is_ranked
    )
    if not verdicts:
        return f"The runs{here} settle nothing: they are not ranked, or cannot be tested."
    words = {"better": "better", "worse": "worse", "undecided": "too close to tell"}
    total = verdicts.total()
    if len(verdicts) > 1:
        *first, last = (f"{words[v]} in {verdicts[v]}" for v in words if verdicts[v])
        told = f"the monolingual model is {', '.join(first)} and {last} of {total} comparisons"
    else:
        [only] = verdicts
        who = "it" if only == "undecided" else "the monolingual model"
        where = "the one comparison" if total == 1 else f"all {total} comparisons"
        told = f"{who} is {words[only]} in {where}"
    return f"In {language}, {told}{here}."


def _what_else(finding: Finding) -> str:
    others = also_differs(finding.match.a, finding.match.b)
    return f"They also differ in {'; '.join(others)}." if others else ""


def _gap(gap: Gap) -> html.Content:
    present = html.run_link(gap.present.run, gap.benchmark.names[gap.present.run.id])
    said = tag("p", present, f" has run on {gap.benchmark.name}, and {gap.lacking} has not.")
    if gap.script is None:
        return [
            said,
            html.note("Add such a file to models.toml, with the full model as its parent."),
        ]
    return [said, html.script(gap.script, "So both sides must be run on the task as it is now.")]


def _how_to_start(board: Board, language: str) -> None:
    rows = [
        [entry.name, entry.counterpart]
        for entry in board.catalogue.values()
        if entry.counterpart and language in entry.languages
    ]
    html.show(
        html.table(["monolingual", "its counterpart"], rows),
        html.note(
            "Run both of a pair on a task in that language, or add your own pair to models.toml."
        ),
        html.command(FRENCH_PAIRS if language == "fr" else ANY_PAIR),
    )
