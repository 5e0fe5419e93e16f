"""Numbers and names as the pages put them."""

from harness import Adaptation, Difference, Score
from harness.analysis import RunInfo
from harness_leaderboard.tables.formats import cell_text

LANGUAGES = {"de": "German", "fr": "French", "en": "English", "und": "not stated"}


def language_name(code: str) -> str:
    return LANGUAGES.get(code, code)


def interval(score: Score) -> str:
    return "none" if score.low is None else f"{cell_text(score.low)} to {cell_text(score.high)}"


def difference(found: Difference) -> str:
    span = "" if found.low is None else f" ({_signed(found.low)} to {_signed(found.high or 0.0)})"
    p = "" if found.p is None else ", p < 0.001" if found.p < 0.001 else f", p = {found.p:.3f}"
    return f"{_signed(found.difference)}{span}{p}"


def duration(seconds: float) -> str:
    if seconds >= 5400:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds / 60:.0f} min" if seconds >= 180 else f"{seconds:.1f} s" if seconds else ""


def cost(after: RunInfo, before: RunInfo) -> str:
    parts = []
    if after.tokens and before.tokens:
        parts.append(f"{after.tokens / before.tokens:.2f} times the tokens ({after.tokens:,})")
    if (seconds := after.run.model_seconds) and before.run.model_seconds:
        parts.append(
            f"{seconds / before.run.model_seconds:.2f} times the time ({duration(seconds)})"
        )
    weights = [info.run.identity.get("weight_bytes") or 0 for info in (after, before)]
    if all(weights) and weights[0] != weights[1]:
        parts.append(f"{weights[0] / weights[1]:.2f} times the weights' size")
    return f"Cost: {', '.join(parts)}." if parts else ""


def training_cost(made: Adaptation) -> str:
    cost = made.cost
    amounts = {"steps": cost.steps, "model calls": cost.calls, "tokens": cost.tokens}
    told = " and ".join(f"{amount:,} {unit}" for unit, amount in amounts.items() if amount)
    time = " on ".join(filter(None, [duration(cost.seconds), cost.hardware]))
    return f"Cost: {', for '.join(filter(None, [time, told])) or 'none'}."


def _signed(value: float) -> str:
    return cell_text(value) if value < 0 else f"+{cell_text(abs(value))}"
