"""Which parts of a run were built in, for runs of the first release, which do not say."""

from collections.abc import Mapping

from harness.util.hashing import Json

_TASKS = (
    "affective_generation", "dialogue_fr", "emotion", "fredsum_qr", "fredsum_summary",
    "germeval_cues", "germeval_full", "germeval_roles", "healthver", "perplexity", "profiling",
)  # fmt: skip
_METRICS = (
    "affect", "attribution", "bertscore", "classification", "cues", "dialogue", "evidence",
    "exact_match", "lm-eval", "perplexity", "rouge",
)  # fmt: skip
FIRST_RELEASE = {*(f"task:{name}" for name in _TASKS), *(f"metric:{name}" for name in _METRICS)}
"""That release let no plugin or task file take these names. Never add to them."""


def built_in_by_name(run: Mapping[str, Json]) -> tuple[str, ...]:
    parts = [f"task:{run.get('task')}", *(f"metric:{name}" for name in run.get("scoring", ()))]
    return tuple(part for part in parts if part in FIRST_RELEASE)
