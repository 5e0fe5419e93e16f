"""What `list` prints."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime

from harness.analysis.listing import Row
from harness.cli.output.printer import Printer, interval


def print_entries(out: Printer, kind: str, rows: Sequence[Row]) -> None:
    if not rows:
        out.say(f"There are no {kind} yet.")
        return
    cells = list(map(_CELLS.get(kind, dict), rows))
    if kind == "runs":
        _tell_benchmarks_apart(cells, [row["benchmark"] for row in rows])
    out.table(list(cells[0]), [list(row.values()) for row in cells])


def _tell_benchmarks_apart(cells: Sequence[dict[str, str]], benchmarks: Sequence[str]) -> None:
    """A task's name stands for several benchmarks once its data or its version has changed."""
    tasks = [row["task"] for row in cells]
    versions = Counter(task for task, _ in set(zip(tasks, benchmarks, strict=True)))
    for row, benchmark in zip(cells, benchmarks, strict=True):
        if versions[row["task"]] > 1:
            row["task"] += f" [{benchmark[:6]}]"


def _task_cells(row: Row) -> dict[str, str]:
    return {column: row[column] for column in ("name", "description", "licence")}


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
    replaced = [f"replaced by {row['replaced_by']}"] if row["replaced_by"] else []
    why_not = ", ".join([*row["unranked"], *replaced])
    return {
        "run": row["run"],
        "date": f"{datetime.fromisoformat(row['created']).astimezone():%Y-%m-%d %H:%M}",
        "task": f"{row['task']} {row['split']}",
        "model": row["label"],
        "score": f"{row['headline']} {score['value']:.4f}" if score else "",
        "95% interval": interval(score["low"], score["high"]) if score else "",
        "ranked": f"no ({why_not})" if why_not else "yes",
    }


_CELLS: dict[str, Callable[[Row], dict[str, str]]] = {
    "tasks": _task_cells,
    "models": _model_cells,
    "runs": _run_cells,
}
