"""A study's plan and findings, as tables and as lines of JSON."""

from collections.abc import Iterator

from harness.cli.output import comparisons, runs
from harness.cli.output.printer import Printer, interval
from harness.options import format_settings
from harness.studies.api import Study
from harness.studies.cells import AdaptStep
from harness.studies.plan import Plan
from harness.studies.results import Findings, Variant
from harness.util import terminal
from harness.util.hashing import Json

GB = 10**9


def print_plan(out: Printer, plan: Plan) -> None:
    header = ["step", "task", "model", "recipe", "settings", "memory"]
    out.table(header, map(_step_cells, steps(plan)))
    known = [needed for needed in plan.memory.values() if needed is not None]
    most = _memory_text(max(known, default=None))
    most += " of those that are known" * (0 < len(known) < len(plan.memory))
    out.say(f"Systems: {len(plan.adapt_steps)}, runs: {len(plan.cells)}, most memory: {most}")


def print_study(out: Printer, study: Study) -> None:
    for found in study.findings:
        _print_findings(out, found)
    if any(found.changes for found in study.findings):
        out.say(comparisons.HOLM)
    if any(variant.spread for found in study.findings for variant in found.variants):
        out.say(
            "A score's interval allows for the choice of examples. "
            "A difference's interval also allows for the spread over seeds."
        )


def _print_findings(out: Printer, found: Findings) -> None:
    variants, first = found.variants, found.variants[0].runs[0]
    common = comparisons.common_reasons([one.unranked for one in variants])
    out.say(comparisons.title(first, common), "bold")

    def name(one: Variant) -> str:
        return comparisons.marked_name(one.name, one.unranked, common)

    has_seeds = any(len(variant.runs) > 1 for variant in variants)
    rows = [
        [name(one), f"{one.score.value:.4f}", interval(one.score.low, one.score.high)]
        + [_seeds_text(one)] * has_seeds
        + [one.runs[0].prompting or "-", " ".join(run.id for run in one.runs)]
        for one in variants
    ]
    seeds = ["seeds"] * has_seeds
    out.table(["model", first.headline, "95% interval", *seeds, "prompting", "run"], rows)
    comparisons.print_changes(out, [(name(c.a), name(c.b), c.difference) for c in found.changes])
    out.note(runs.constant_line(out, first.constant, first.headline))
    for one in variants:
        for run in one.runs:
            out.note(run.advice and f"{one.name}: {runs.rank_line(run)}")
            if cached := runs.cache_line(run.cache):
                terminal.say(f"{one.name}: {cached}")


def steps(plan: Plan) -> Iterator[dict[str, Json]]:
    for step in plan.steps:
        adapt_step = step if isinstance(step, AdaptStep) else step.adapt_step
        yield {
            "step": "adapt" if isinstance(step, AdaptStep) else "run",
            "task": step.task,
            "model": step.model,
            "recipe": adapt_step and adapt_step.recipe,
            "settings": step.settings
            if isinstance(step, AdaptStep)
            else step.extent | step.all_settings,
            "bytes": plan.memory[step],
        }


def _step_cells(step: dict[str, Json]) -> list[str]:
    named = [step["step"], step["task"], step["model"], step["recipe"] or ""]
    return [*named, format_settings(step["settings"]), _memory_text(step["bytes"])]


def _memory_text(needed: float | None) -> str:
    return "unknown" if needed is None else f"{needed / GB:.1f} GB" if needed else "-"


def _seeds_text(variant: Variant) -> str:
    if variant.spread is None:
        return ""
    values = variant.values
    return f"{len(values)}, from {min(values):.4f} to {max(values):.4f}, SD {variant.spread:.4f}"


def comparison_lines(found: Findings) -> Iterator[dict[str, Json]]:
    for change in found.changes:
        keys = ("difference", "low", "high", "p", "verdict")
        difference = {key: getattr(change.difference, key) for key in keys}
        run = change.a.runs[0]
        sides = {"a": _side(change.a), "b": _side(change.b)}
        yield {"task": run.task, **sides, "metrics": {run.headline: difference}}


def _side(variant: Variant) -> dict[str, Json]:
    runs = [run.id for run in variant.runs]
    scores = {**vars(variant.score), "spread": variant.spread}
    return {"name": variant.name, "runs": runs, **scores, "unranked": variant.unranked}
