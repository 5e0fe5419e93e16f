"""An adapted system: how it was made, and how to score it."""

from collections.abc import Iterator

from harness.cli.output.printer import Printer
from harness.cli.output.runs import count_lines
from harness.records.adaptation import Adaptation, Curve, Search
from harness.records.commands import command_line


def print_adaptation(out: Printer, made: Adaptation) -> None:
    out.say(f"{made.name} is {made.parent} after {made.recipe} on {made.task}", "bold")
    out.note(_cost_line(made), *count_lines(out, made.counts))
    if rows := [[stage, *_curve_cells(curve)] for stage, curve in made.curves.items()]:
        out.table(["stage", "step kept", "training loss", "held-out loss"], rows)
    if made.search:
        header, *rows = _finalist_rows(made.search)
        out.table(header, rows, bold=made.search.kept)
        out.say(made.search.summary(), "bold")
    out.say(f"Score it with: {scoring_command(made)}")
    if made.search:
        out.say("--set system.pick=CANDIDATE runs another candidate.")


def _cost_line(made: Adaptation) -> str:
    cost = made.cost
    amounts = {"steps": cost.steps, "model calls": cost.calls, "tokens": cost.tokens}
    parts = [f"{amount:,} {unit}" for unit, amount in amounts.items() if amount]
    where = f" on {cost.hardware}" if cost.hardware else ""
    return f"Cost: {', '.join([*parts, f'{cost.seconds:,.0f} s'])}{where}"


def scoring_command(made: Adaptation) -> str:
    flags = {"task": made.asked["task"], "split": made.asked["split"], "model": made.name}
    return command_line("run", flags, made.data_settings if made.search else {})


def _curve_cells(curve: Curve) -> list[str]:
    so_far = [point for point in curve.points if point.step <= curve.kept]
    losses = ([p.loss for p in so_far], [p.held_out_loss for p in so_far])
    known = ([loss for loss in some if loss is not None] for some in losses)
    spans = (f"{some[0]:.4f} to {some[-1]:.4f}" if some else "-" for some in known)
    return [f"{curve.kept} of {curve.points[-1].step}", *spans]


def _finalist_rows(search: Search) -> Iterator[list[str]]:
    """The header, and then each candidate that was scored on the held-out examples."""
    finalists = [candidate for candidate in search.candidates if candidate.held_out]
    names = list(dict.fromkeys(name for candidate in finalists for name in candidate.held_out))
    yield ["candidate", "", *names, "tokens", "description"]
    for one in finalists:
        role = "kept" if one.name == search.kept else "front" if one.on_front else ""
        scores = (f"{one.held_out[n].value:.4f}" if n in one.held_out else "-" for n in names)
        yield [one.name, role, *scores, f"{one.held_out_tokens:,}", one.description]
