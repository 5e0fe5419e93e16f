"""Two runs side by side."""

from collections.abc import Mapping, Sequence

from harness.analysis import disagreements
from harness.tasks import Piece
from harness_leaderboard.pages import controls, html
from harness_leaderboard.pages.choosing import two_runs
from harness_leaderboard.pages.html import tag
from harness_leaderboard.queries.board import Board
from harness_leaderboard.queries.examples import Line, Side, SideBySide, side_by_side
from harness_leaderboard.queries.findings import page_of
from harness_leaderboard.tables.formats import cell_text

HUES = (4, 210, 130, 40, 280, 175, 325, 75)
# These keep their colours from page to page. Other marks take those that are left.
USUAL_MARKS = ("Cue", "Source", "Message", "Addr", "Topic", "Medium", "Evidence", "PTC")
USUAL_HUES = dict(zip(USUAL_MARKS, HUES, strict=True)) | {"missed": 4, "in the prompt": 130}


def show(board: Board) -> None:
    with controls.row():
        if (match := two_runs(board, with_text=True)) is None:
            return
        a, b = match.a.run, match.b.run
        score = controls.choose("Score", "score", controls.plain(match.benchmark.scores or [""]))
        ordered = disagreements(a, b, score)
        examples = side_by_side(a, b, page_of(ordered, controls.page_number(ordered)))
    hues = _hues([mark for example in examples for mark in example.marks()])
    differing = sum(found.differs for found in ordered)
    html.show(
        tag(
            "p", f"The outputs differ in {differing:,} of {len(ordered):,} examples.", kind="answer"
        ),
        html.note(f"Those that weigh most in the difference in {score} come first."),
        tag("p", ([_marked(Piece(mark, mark), hues), " "] for mark in hues), kind="legend"),
        (_example(example, match.names, score, hues) for example in examples),
    )


def _hues(marks: Sequence[str]) -> dict[str, int]:
    hues = {mark: hue for mark, hue in USUAL_HUES.items() if mark in marks}
    free = [hue for hue in HUES if hue not in hues.values()] or list(HUES)
    others = sorted(set(marks) - hues.keys())
    return hues | {mark: free[at % len(free)] for at, mark in enumerate(others)}


def _example(
    example: SideBySide, names: tuple[str, str], score: str, hues: Mapping[str, int]
) -> html.Content:
    columns = (
        [tag("div", tag("h4", "Both"), _lines(example.shared, hues))] if example.shared else []
    )
    for letter, name, side in zip("AB", names, (example.a, example.b), strict=True):
        columns.append(tag("div", tag("h4", f"{letter}: {name}"), _side(side, score, hues)))
    return tag(
        "section",
        tag("div", example.id, kind="over"),
        tag("div", columns, kind="columns"),
        kind="example",
    )


def _side(side: Side, score: str, hues: Mapping[str, int]) -> html.Content:
    facts = [] if side.score is None else [f"{score} {cell_text(side.score)}"]
    facts += [f"{name} {count}" for name, count in side.result.counts.items()]
    calls = [
        [
            tag("div", f"{call.stage} prompt".strip(), kind="over"),
            tag("pre", call.prompt),
            tag("div", _reply_label(call.log_probability), kind="over"),
            tag("pre", call.reply),
        ]
        for call in side.result.requests
    ]
    return [
        _lines(side.lines, hues),
        html.note(", ".join(facts)),
        (html.folded(label.capitalize(), tag("pre", text)) for label, text in side.background),
        html.folded("Prompt and raw reply", calls) if calls else None,
    ]


def _reply_label(log_probability: float | None) -> str:
    return "raw reply" if log_probability is None else f"scored text: {log_probability:.3f}"


def _lines(lines: Sequence[Line], hues: Mapping[str, int]) -> html.Content:
    return [
        [
            tag("div", label, kind="over"),
            tag("p", ([_marked(piece, hues), " "] for piece in pieces), kind="text"),
        ]
        for label, pieces in lines
    ]


def _marked(piece: Piece, hues: Mapping[str, int]) -> html.Content:
    """The mark's name follows it too, for those who do not see the colour."""
    if not piece.mark:
        return piece.text
    hue = hues[piece.mark.partition("+")[0]]
    name = tag("sub", piece.mark) if piece.text != piece.mark else None
    return tag("mark", piece.text, name, style=f"--hue:{hue}")
