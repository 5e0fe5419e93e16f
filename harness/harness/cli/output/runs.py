"""What is said about a run besides its scores, as lines of text and as JSON."""

import time
from collections.abc import Mapping, Sequence

from harness.analysis.wording import PROMPTING, why_unranked
from harness.backends.cache import CacheUse
from harness.records.run import Run
from harness.util.hashing import Json

SECONDS_IN = {"day": 86_400, "hour": 3_600, "minute": 60}


def status(run: Run) -> dict[str, Json]:
    return {
        "ranked": run.ranked,
        "unranked": run.unranked,
        "advice": run.advice,
        "prompting": run.prompting,
        "counts": run.counts,
    }


def rank_mark(reasons: Sequence[str]) -> str:
    return f", not ranked ({', '.join(reasons)})" if reasons else ""


def rank_line(run: Run) -> str:
    if run.ranked:
        return "Ranked."
    return f"Not ranked: {why_unranked(run.unranked)}. {run.advice}".strip()


def model_line(run: Run) -> str:
    parts = [PROMPTING[run.prompting]] if run.prompting else []
    if quantization := run.identity.get("quantization"):
        parent = run.catalogue and run.catalogue.parent
        parts.append(f"{parent} in {quantization}" if parent else quantization)
    if weight_bytes := run.identity.get("weight_bytes"):
        parts.append(f"{weight_bytes / 1e6:,.0f} MB of weights")
    if run.prompt_tokens:
        parts.append(f"{run.prompt_tokens:,} prompt and {run.reply_tokens:,} reply tokens")
    if run.model_seconds:
        parts.append(f"{run.model_seconds:,.1f} s")
    return ", ".join(parts)


def cache_line(use: CacheUse) -> str:
    if not use.from_cache:
        return ""
    ages = dict.fromkeys(_age(made) for made in (use.newest, use.oldest) if made is not None)
    told = [f"{' to '.join(ages)} old"] if ages else []
    if use.undated:
        told.append(f"{use.undated:,} of unknown age")
    return (
        f"{use.from_cache:,} of {use.replies:,} replies came from the cache ({', '.join(told)}). "
        "--fresh asks the model again."
    )


def constant_line(scores: Mapping[str, float]) -> str:
    told = ", ".join(f"{name} {value:.4f}" for name, value in scores.items())
    return told and f"Always giving the commonest answer would score: {told}"


def _age(made: int) -> str:
    for unit, seconds in SECONDS_IN.items():
        if (amount := int((time.time() - made) // seconds)) > 0:
            return f"{amount} {unit}{'s' * (amount > 1)}"
    return "under a minute"
