"""A study's plan and findings, as the cells of tables and as lines of JSON."""

from collections.abc import Iterator

from harness.options import format_settings
from harness.studies.cells import AdaptStep
from harness.studies.plan import Plan
from harness.studies.results import Findings, Variant
from harness.util.hashing import Json

GB = 10**9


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


def step_cells(step: dict[str, Json]) -> list[str]:
    named = [step["step"], step["task"], step["model"], step["recipe"] or ""]
    return [*named, format_settings(step["settings"]), memory_text(step["bytes"])]


def memory_text(needed: float | None) -> str:
    return "unknown" if needed is None else f"{needed / GB:.1f} GB" if needed else "-"


def seeds_text(variant: Variant) -> str:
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
