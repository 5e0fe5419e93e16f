"""A run's examples and its confusion matrix, as `show` prints them."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.table import Column, Table
from rich.text import Text

from harness.analysis.confusion_matrix import Confusion
from harness.cli.output.printer import Printer
from harness.records.run import Result
from harness.tasks.explanation import Explanation, Piece
from harness.util.terminal import plain

COLOURS = ("red", "green", "blue", "magenta", "cyan", "yellow", "bright_magenta", "bright_cyan")
CONFUSIONS_SHOWN = 20


def print_errors(out: Printer, explained: Sequence[tuple[Result, Explanation]], limit: int) -> None:
    wrong = [(result, marks) for result, marks in explained if not marks.correct]
    for result, marks in wrong[:limit]:
        print_example(out, result, marks)
    if any(marks.correct is not None for _, marks in explained):
        out.say(f"{len(wrong)} of {len(explained)} examples have errors.", "bold")
    if len(wrong) > limit:
        out.say(f"{len(wrong) - limit} more are not shown. --limit N shows more.")
    if any(result.requests for result, _ in wrong):
        out.say("--id ID shows an example's prompts and replies.")


def print_example(
    out: Printer, result: Result, marks: Explanation, *, with_requests: bool = False
) -> None:
    counts = ", ".join(f"{name} {count}" for name, count in result.counts.items())
    out.say(f"{result.id}  ({counts})" if counts else result.id, "bold")
    grid = Table.grid(Column(style="dim", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for label, pieces in marks.lines:
        grid.add_row(plain(f"  {label}"), Text(" ").join(_marked(out, piece) for piece in pieces))
    out.console.print(grid)
    for call in result.requests if with_requests else []:
        second = "reply"
        if call.log_probability is not None:
            second = f"scored continuation, log-probability {call.log_probability:.2f}"
        for label, text in (("prompt", call.prompt), (second, call.reply)):
            out.console.rule(plain(f"{call.stage} {label}"), align="left")
            out.say(text)
    out.say("")


def print_confusion(out: Printer, found: Confusion) -> None:
    """The matrix, or where that is wider than the screen, its largest mistakes."""
    rows = [[gold, *map(str, counts)] for gold, counts in found.rows.items()]
    header = ["gold \\ predicted", *found.predicted]
    width = sum(2 + max(map(cell_len, column)) for column in zip(header, *rows, strict=True))
    if width <= out.console.width:
        out.table(header, rows)
    elif mistakes := found.commonest(CONFUSIONS_SHOWN):
        out.say("The commonest confusions", "bold")
        out.table(["gold", "predicted", "times"], [list(map(str, one)) for one in mistakes])


def _marked(out: Printer, piece: Piece) -> Text:
    if not piece.mark:
        return plain(piece.text)
    colour = out.colours.setdefault(piece.mark, COLOURS[len(out.colours) % len(COLOURS)])
    return plain(f"[{piece.mark}: {piece.text}]", colour)
