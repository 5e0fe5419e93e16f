"""One run: its headline score, and then what a reader must know to weigh it."""

import time
from collections.abc import Iterator, Mapping
from typing import TypeVar

from harness.analysis.wording import COUNTS, PROMPTING, count_meanings, sample_size, why_unranked
from harness.backends.cache import CacheUse
from harness.cli.output.printer import Printer, interval
from harness.options import format_settings
from harness.records.run import Run
from harness.stats.intervals import MIN_GROUPS_FOR_INTERVAL
from harness.util.hashing import Json

T = TypeVar("T")

INDENT = "  "
UNSET: tuple[Json, ...] = (None, {}, [])
SECONDS_IN = {"day": 86_400, "hour": 3_600, "minute": 60}
LONGEST_SETTING = 40
FEW_SCORES = 4
"""A task with no more scores than this shows them all."""
NOTABLE_SHARE = 0.1
"""A task's or a backend's own count is a detail, unless it comes to this share of the examples."""


def print_run(out: Printer, run: Run) -> None:
    out.say(f"{run.model} on {run.task}, {run.split} split (run {run.id})")
    out.say(INDENT + _headline(run), "bold")
    shown = shown_scores(out, run.metrics, run.headline)
    if out.details:
        rows = [(name, f"{s.value:.4f}", interval(s.low, s.high)) for name, s in shown.items()]
        out.table(["score", "value", "95% interval"], rows, bold=run.headline)
    elif others := [f"{name} {shown[name].value:.4f}" for name in shown if name != run.headline]:
        out.say(f"{INDENT}Other scores: {', '.join(others)}.")
    if not run.ranked:
        out.say(INDENT + rank_line(run), "bold" if run.advice else "")
    typed = {key.partition(".")[0] for key in run.invocation.settings}
    settings = settings_text({key: run.settings[key] for key in run.settings if key in typed})
    if out.details:
        settings = format_settings({k: v for k, v in run.settings.items() if v not in UNSET})
    out.note(
        constant_line(out, run.constant, run.headline),
        settings and f"Settings: {settings}",
        *model_lines(out, run),
        cache_line(run.cache),
        *count_lines(out, run.counts, run.examples),
        *(_credit_lines(run) if out.details else ()),
        details_hint(len(run.metrics) - len(shown)),
        indent=INDENT,
    )
    out.say("")


def shown_scores(out: Printer, scores: Mapping[str, T], headline: str) -> Mapping[str, T]:
    if out.details or len(scores) <= FEW_SCORES or headline not in scores:
        return scores
    return {headline: scores[headline]}


def details_hint(hidden: int) -> str:
    return f"--details shows {hidden} more scores." if hidden else ""


def rank_line(run: Run) -> str:
    return f"Not ranked: {why_unranked(run.unranked)}. {run.advice}".strip()


def model_lines(out: Printer, run: Run) -> Iterator[str]:
    """How the model ran, and what it and the metrics' models took."""
    place = " ".join(
        f"{word} {fact}" for word, fact in (("on", run.device), ("in", run.number_format)) if fact
    )
    parts = [place, PROMPTING[run.prompting] if run.prompting else ""]
    if out.details and (weight_bytes := run.identity.get("weight_bytes")):
        parts.append(f"{weight_bytes / 1e6:,.0f} MB of weights")
    parts += _cost(run.prompt_tokens, run.reply_tokens, run.model_seconds)
    if any(parts):
        yield f"Model: {', '.join(filter(None, parts))}."
    for metric, usage in run.metric_usage.items():
        cost = _cost(usage.prompt_tokens, usage.reply_tokens, usage.seconds)
        yield f"Metric {metric}: {', '.join([f'{usage.requests:,} requests', *cost])}."


def count_lines(out: Printer, counts: Mapping[str, int], examples: int = 0) -> Iterator[str]:
    meanings = count_meanings()
    for name, count in counts.items():
        if count and (out.details or name in COUNTS or count >= NOTABLE_SHARE * examples):
            yield f"{name} {count:,}: {meanings.get(name, '')}".removesuffix(": ")


def cache_line(use: CacheUse) -> str:
    if not use.from_cache:
        return ""
    ages = dict.fromkeys(_age(made) for made in (use.newest, use.oldest) if made is not None)
    parts = [f"{' to '.join(ages)} old"] if ages else []
    if use.undated:
        parts.append(f"{use.undated:,} of unknown age")
    return (
        f"{use.from_cache:,} of {use.replies:,} replies came from the cache ({', '.join(parts)}). "
        "--fresh asks the model again."
    )


def constant_line(out: Printer, scores: Mapping[str, float], headline: str) -> str:
    shown = (name for name in scores if out.details or name == headline)
    listed = ", ".join(f"{name} {scores[name]:.4f}" for name in shown)
    return listed and f"Always giving the commonest answer would score {listed}."


def settings_text(settings: Mapping[str, Json]) -> str:
    """The task's settings that have a value. A long one, such as a prompt, loses its end."""
    texts = (
        format_settings({key: value})
        for key, value in settings.items()
        if value not in UNSET and not key.startswith("model.")
    )
    return " ".join(s if len(s) <= LONGEST_SETTING else f"{s[:LONGEST_SETTING]}…" for s in texts)


def _headline(run: Run) -> str:
    if not (score := run.metrics.get(run.headline)):
        return f"{run.headline or 'The score'} is not defined on these {sample_size(run)}."
    line = f"{run.headline} {score.value:.4f}"
    if score.low is not None:
        line += f" (95% interval {interval(score.low, score.high)})"
    line += f" on {sample_size(run)}."
    if run.groups < MIN_GROUPS_FOR_INTERVAL:
        unit = "examples" if run.groups == run.examples else "groups"
        line += f" An interval takes at least {MIN_GROUPS_FOR_INTERVAL} {unit}."
    return line


def _cost(prompt_tokens: int, reply_tokens: int, seconds: float) -> list[str]:
    parts = [f"{prompt_tokens:,} prompt and {reply_tokens:,} reply tokens"] if prompt_tokens else []
    return [*parts, f"{seconds:,.1f} s"] if seconds else parts


def _credit_lines(run: Run) -> Iterator[str]:
    for key, lead in (("credit", "Data"), ("licence", "Licence")):
        if value := (run.declaration or {}).get(key):
            yield f"{lead}: {value}"


def _age(made: int) -> str:
    for unit, seconds in SECONDS_IN.items():
        if (amount := int((time.time() - made) // seconds)) > 0:
            return f"{amount} {unit}{'s' * (amount > 1)}"
    return "under a minute"
