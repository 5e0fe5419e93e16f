"""An adapted system, as lines and cells."""

from collections.abc import Iterator

from harness.records.adaptation import Adaptation, Curve, Search
from harness.records.commands import command_line


def cost_line(made: Adaptation) -> str:
    cost = made.cost
    amounts = {"steps": cost.steps, "model calls": cost.calls, "tokens": cost.tokens}
    told = [f"{amount:,} {unit}" for unit, amount in amounts.items() if amount]
    where = f" on {cost.hardware}" if cost.hardware else ""
    return f"Cost: {', '.join([*told, f'{cost.seconds:,.0f} s'])}{where}"


def scoring_command(made: Adaptation) -> str:
    flags = {"task": made.asked["task"], "split": made.asked["split"], "model": made.name}
    return command_line("run", flags, made.data_settings if made.search else {})


def curve_cells(curve: Curve) -> list[str]:
    so_far = [point for point in curve.points if point.step <= curve.kept]
    losses = ([p.loss for p in so_far], [p.held_out_loss for p in so_far])
    known = ([loss for loss in some if loss is not None] for some in losses)
    spans = (f"{some[0]:.4f} to {some[-1]:.4f}" if some else "-" for some in known)
    return [f"{curve.kept} of {curve.points[-1].step}", *spans]


def finalist_rows(search: Search) -> Iterator[list[str]]:
    """The header, and then each candidate that was scored on the held-out examples."""
    finalists = [candidate for candidate in search.candidates if candidate.held_out]
    names = list(dict.fromkeys(name for candidate in finalists for name in candidate.held_out))
    yield ["candidate", "", *names, "tokens", "what it is"]
    for one in finalists:
        role = "kept" if one.name == search.kept else "front" if one.on_front else ""
        scores = (f"{one.held_out[n].value:.4f}" if n in one.held_out else "-" for n in names)
        yield [one.name, role, *scores, f"{one.held_out_tokens:,}", one.description]
