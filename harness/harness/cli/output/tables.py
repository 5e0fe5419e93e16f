"""Results for people."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TextIO

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from harness.analysis.comparison import Comparison, labels_of
from harness.analysis.confusion_matrix import Confusion
from harness.analysis.listing import Row
from harness.analysis.wording import count_meanings
from harness.cli.output import adaptations, runs, studies
from harness.options import format_settings
from harness.records.adaptation import Adaptation
from harness.records.run import Result, Run
from harness.stats.intervals import MIN_GROUPS_FOR_INTERVAL
from harness.stats.verdicts import Difference
from harness.studies.api import Study
from harness.studies.plan import Plan
from harness.studies.results import Findings, Variant
from harness.tasks.explanation import Explanation, Piece
from harness.util import terminal
from harness.util.hashing import Json
from harness.util.terminal import plain

COLOURS = ("red", "green", "blue", "magenta", "cyan", "yellow", "bright_magenta", "bright_cyan")
LOG_WIDTH = 160
LONGEST_SETTING = 100
CONFUSIONS_SHOWN = 20


class Tables:
    def __init__(self, stream: TextIO) -> None:
        on_screen = stream.isatty() or sys.stderr.isatty()
        self._console = Console(file=stream, width=None if on_screen else LOG_WIDTH)
        self._colours: dict[str, str] = {}

    def say(self, text: str, style: str = "") -> None:
        self._console.print(plain(text, style), soft_wrap=True)

    def run(self, run: Run) -> None:
        self.say(f"{run.model} on {run.task}, {run.split} (run {run.id})", "bold")
        self.say(f"Examples: {run.examples}, groups: {run.groups}{runs.rank_mark(run.unranked)}")
        if settings := _task_settings(run.settings):
            self.say(f"Settings: {settings}")
        rows = [(name, f"{s.value:.4f}", _range(s.low, s.high)) for name, s in run.metrics.items()]
        self._table(["metric", "score", "95% interval"], rows, bold=run.headline)
        if run.groups < MIN_GROUPS_FOR_INTERVAL:
            self.say(f"An interval takes at least {MIN_GROUPS_FOR_INTERVAL} groups.")
        self._note(runs.constant_line(run.constant))
        self._note(runs.model_line(run), "Model: ")
        self._note(runs.cache_line(run.cache))
        self._counts(run.counts)
        if run.advice:
            self.say(runs.rank_line(run), "bold")
        self.say("")

    def adaptation(self, made: Adaptation) -> None:
        self.say(f"{made.name} is {made.parent} after {made.recipe} on {made.task}", "bold")
        self.say(adaptations.cost_line(made))
        self._counts(made.counts)
        if rows := [[stage, *adaptations.curve_cells(c)] for stage, c in made.curves.items()]:
            self._table(["stage", "step kept", "training loss", "held-out loss"], rows)
        if made.search:
            header, *rows = adaptations.finalist_rows(made.search)
            self._table(header, rows, bold=made.search.kept)
            self.say(made.search.summary(), "bold")
        self.say(f"Score it with: {adaptations.scoring_command(made)}")
        if made.search:
            self.say("--set system.pick=CANDIDATE runs another candidate.")

    def confusion(self, found: Confusion) -> None:
        """The matrix, or where that is wider than the screen, its largest mistakes."""
        rows = [[gold, *map(str, counts)] for gold, counts in found.rows.items()]
        header = ["gold \\ predicted", *found.predicted]
        width = sum(2 + max(map(cell_len, column)) for column in zip(header, *rows, strict=True))
        if width <= self._console.width:
            self._table(header, rows)
        elif mistakes := found.commonest(CONFUSIONS_SHOWN):
            self.say("The commonest confusions", "bold")
            self._table(["gold", "predicted", "times"], [list(map(str, one)) for one in mistakes])

    def comparison(self, comparison: Comparison) -> None:
        a, b = comparison.a, comparison.b
        self.say(f"{a.task}, {a.split}. Examples: {a.examples}, groups: {a.groups}", "bold")
        for side, run, label in zip("AB", (a, b), labels_of([a, b]), strict=True):
            self.say(f"{side}: {label} (run {run.id})")
            self._note(runs.rank_line(run), "   ")
            self._note(runs.model_line(run), "   ")
            self._counts(run.counts, "   ")
        rows = [
            (
                name,
                f"{a.metrics[name].value:.4f}",
                f"{b.metrics[name].value:.4f}",
                *_difference_cells(found),
            )
            for name, found in comparison.metrics.items()
        ]
        self._table(["metric", "A", "B", "A-B", "95% interval", "p", "A is"], rows, bold=a.headline)
        self._note(runs.constant_line(comparison.constant))
        self.say(comparison.summary(), "bold")

    def side_by_side(self, comparisons: Sequence[Comparison]) -> None:
        """The runs of one command, on the headline."""
        by_id = {run.id: run for c in comparisons for run in (c.b, c.a)}
        first, *_ = compared = list(by_id.values())
        headline, common = first.headline, _common([run.unranked for run in compared])
        names = {
            run.id: _marked_name(label, run.unranked, common)
            for run, label in zip(compared, labels_of(compared), strict=True)
        }
        is_star = all(c.b.id == first.id for c in comparisons)
        against = "Against the first" + " that differs in one thing" * (not is_star)
        self.say(f"{against}, on {_title(first, common)}", "bold")
        rows = [
            [names[run.id], f"{run.metrics[headline].value:.4f}", run.prompting or "-", run.id]
            for run in compared
        ]
        self._table(["model", headline, "prompting", "run"], rows)
        self._changes([(names[c.a.id], names[c.b.id], c.metrics[headline]) for c in comparisons])
        several = "Holm's method corrects each p for the number of comparisons."
        self.say(comparisons[0].summary() if len(comparisons) == 1 else several)
        self.say("")

    def errors(self, explained: Sequence[tuple[Result, Explanation]], limit: int) -> None:
        wrong = [(result, marks) for result, marks in explained if not marks.correct]
        for result, marks in wrong[:limit]:
            self.example(result, marks)
        if any(marks.correct is not None for _, marks in explained):
            self.say(f"{len(wrong)} of {len(explained)} examples have errors.", "bold")
        if len(wrong) > limit:
            self.say(f"These are the first {limit}; --limit N shows more.")
        if any(result.requests for result, _ in wrong):
            self.say("--id ID shows an example's prompts and replies.")

    def example(self, result: Result, marks: Explanation, *, with_requests: bool = False) -> None:
        counts = ", ".join(f"{name} {count}" for name, count in result.counts.items())
        self.say(f"{result.id}  ({counts})" if counts else result.id, "bold")
        grid = Table.grid(
            Column(style="dim", no_wrap=True), Column(overflow="fold"), padding=(0, 2)
        )
        for label, pieces in marks.lines:
            grid.add_row(plain(f"  {label}"), Text(" ").join(map(self._marked, pieces)))
        self._console.print(grid)
        for call in result.requests if with_requests else []:
            for label, text in (("prompt", call.prompt), ("reply", call.reply)):
                self._console.rule(plain(f"{call.stage} {label}"), align="left")
                self.say(text)
        self.say("")

    def plan(self, plan: Plan) -> None:
        header = ["step", "task", "model", "recipe", "settings", "memory"]
        self._table(header, map(studies.step_cells, studies.steps(plan)))
        known = [needed for needed in plan.memory.values() if needed is not None]
        most = studies.memory_text(max(known, default=None))
        most += " of those that are known" * (0 < len(known) < len(plan.memory))
        self.say(f"Systems: {len(plan.adapt_steps)}, runs: {len(plan.cells)}, most memory: {most}")

    def study(self, study: Study) -> None:
        for found in study.findings:
            self._findings(found)
        if any(found.changes for found in study.findings):
            self.say("Holm's method corrects each p for the comparisons on its benchmark.")
        if any(variant.spread for found in study.findings for variant in found.variants):
            self.say("A score's interval covers the examples, and a difference's the seeds too.")

    def _findings(self, found: Findings) -> None:
        variants, first = found.variants, found.variants[0].runs[0]
        common = _common([one.unranked for one in variants])
        self.say(_title(first, common), "bold")

        def name(one: Variant) -> str:
            return _marked_name(one.name, one.unranked, common)

        has_seeds = any(len(variant.runs) > 1 for variant in variants)
        rows = [
            [name(one), f"{one.score.value:.4f}", _range(one.score.low, one.score.high)]
            + [studies.seeds_text(one)] * has_seeds
            + [one.runs[0].prompting or "-", " ".join(run.id for run in one.runs)]
            for one in variants
        ]
        seeds = ["seeds"] * has_seeds
        self._table(["model", first.headline, "95% interval", *seeds, "prompting", "run"], rows)
        self._changes([(name(c.a), name(c.b), c.difference) for c in found.changes])
        self._note(runs.constant_line(first.constant))
        for one in variants:
            for run in one.runs:
                self._note(run.advice and runs.rank_line(run), f"{one.name}: ")
                if cached := runs.cache_line(run.cache):
                    terminal.say(f"{one.name}: {cached}")

    def _changes(self, changes: Sequence[tuple[str, str, Difference]]) -> None:
        if rows := [[a, b, *_difference_cells(found)] for a, b, found in changes]:
            self._table(["model", "against", "difference", "95% interval", "p", "it is"], rows)

    def ratings_imported(self, new: int) -> None:
        self.say(f"{new} ratings were new.")

    def entries(self, kind: str, rows: Sequence[Row]) -> None:
        if not rows:
            self.say(f"There are no {kind} yet.")
            return
        cells = [{"models": _model_cells, "runs": _run_cells}.get(kind, dict)(row) for row in rows]
        self._table(list(cells[0]), [list(row.values()) for row in cells])

    def _note(self, line: str, lead: str = "") -> None:
        if line:
            self.say(lead + line)

    def _counts(self, counts: Mapping[str, int], indent: str = "") -> None:
        if some := {name: count for name, count in counts.items() if count}:
            self.say(f"{indent}Counts:")
            meanings = count_meanings()
            for name, count in some.items():
                self.say(f"{indent}  {name} {count}: {meanings.get(name, '')}".removesuffix(": "))

    def _marked(self, piece: Piece) -> Text:
        if not piece.mark:
            return plain(piece.text)
        colour = self._colours.setdefault(piece.mark, COLOURS[len(self._colours) % len(COLOURS)])
        return plain(f"[{piece.mark}: {piece.text}]", colour)

    def _table(self, header: Sequence[str], rows: Iterable[Sequence[str]], bold: str = "") -> None:
        first = Column(header[0], no_wrap=header[0] not in ("model", "gold"), overflow="fold")
        others = (Column(title, overflow="fold") for title in header[1:])
        table = Table(first, *others, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for row in rows:
            table.add_row(*map(plain, row), style="bold" if row[0] == bold else None)
        self._console.print(table)


def _difference_cells(found: Difference) -> list[str]:
    p = "-" if found.p is None else f"{found.p:.3f}" if found.p >= 0.001 else "<.001"
    return [f"{found.difference:+.4f}", _range(found.low, found.high, sign="+"), p, found.verdict]


def _range(low: float | None, high: float | None, sign: str = "") -> str:
    return "-" if low is None else f"{low:{sign}.4f} to {high:{sign}.4f}"


def _task_settings(settings: Mapping[str, Json]) -> str:
    """Of those that are set. A long one, such as a prompt, loses its end."""
    said = (
        format_settings({key: value})
        for key, value in settings.items()
        if value not in (None, {}, []) and not key.startswith("model.")
    )
    return " ".join(s if len(s) <= LONGEST_SETTING else f"{s[:LONGEST_SETTING]}…" for s in said)


def _title(run: Run, unranked: Sequence[str]) -> str:
    typed = {k: v for k, v in run.data_settings.items() if k in run.invocation.settings}
    return (
        f"{run.task} {_task_settings(typed)}".strip() + f", {run.split}{runs.rank_mark(unranked)}"
    )


def _common(unranked: Sequence[Sequence[str]]) -> list[str]:
    """The reasons that all rows of a table have, which its title then gives."""
    return [reason for reason in unranked[0] if all(reason in some for some in unranked)]


def _marked_name(name: str, unranked: Sequence[str], common: Sequence[str]) -> str:
    return name + runs.rank_mark([reason for reason in unranked if reason not in common])


def _model_cells(row: Row) -> dict[str, str]:
    size = row.get("size") or 0
    return {
        "name": row["name"],
        "size": f"{size / 1e9:.0f}B" if size >= 1e9 else f"{size / 1e6:.0f}M" if size else "",
        "focus": " ".join([row.get("focus") or "", *row.get("languages", [])]),
        "counterpart": row.get("counterpart") or "",
        "source": _origin(row),
    }


def _origin(row: Row) -> str:
    for made in row.get("adaptations", [])[-1:]:
        return f"{made['parent']} after {made['recipe']} on {made['task']}"
    return str(row.get("source") or row["description"])


def _run_cells(row: Row) -> dict[str, str]:
    score = row["metrics"].get(row["headline"])
    interval = (
        f" ({_range(score['low'], score['high'])})" if score and score["low"] is not None else ""
    )
    replaced = [f"replaced by {row['replaced_by']}"] if row["replaced_by"] else []
    return {
        "run": row["run"],
        "task": f"{row['task']} {row['split']}",
        "model": f"{row['model']} {_task_settings(row['settings'])}",
        "score": f"{row['headline']} {score['value']:.4f}{interval}" if score else "",
        "ranked": ", ".join([*row["unranked"], *replaced]) or "yes",
    }
