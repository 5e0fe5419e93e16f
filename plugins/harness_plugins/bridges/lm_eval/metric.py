"""An lm-eval task's own metrics, as tallies where they can be split by example.

It imports no lm-eval, so imported runs are stored and compared without it.
"""

import json
import logging
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from harness import Measure, Metric, Options, PartlyTallied, Prediction
from harness.data import AnyExample
from harness.metrics import Array, Totals
from harness.util import Json, digest
from harness_plugins.bridges.lm_eval.aggregations import SPLITTABLE, Column

NO_FILTER = "none"
# What lm-eval takes where a task names no aggregation. For all others it is the mean.
USUAL_AGGREGATIONS = {
    "perplexity": "perplexity",
    "word_perplexity": "weighted_perplexity",
    "byte_perplexity": "weighted_perplexity",
    "bits_per_byte": "bits_per_byte",
    "f1": "f1",
    "mcc": "matthews_corrcoef",
    "brier_score": "brier_score",
    **dict.fromkeys(["bleu", "chrf", "chrf++", "ter", "bypass"], ""),
}
SHARES = ("acc", "acc_norm", "acc_bytes", "acc_mutual_info", "exact_match")
DECIDE_SCORES = ("output_type", "metric_list", "filter_list", "process_results", "doc_to_choice")

log = logging.getLogger("harness")


class Described(BaseModel):
    aggregation: str
    higher_is_better: bool | None
    is_share: bool


class Scored(NamedTuple):
    items: Sequence[Mapping[str, Any]]
    """For each example, what it gives each aggregation, by the score's name."""
    values: Mapping[str, float]
    """What lm-eval makes of them."""


Scorer = Callable[[Sequence[AnyExample], Sequence[Prediction[Any]]], Scored]


class LmEvalMetric(Metric):
    for_task_files = False

    def __init__(
        self,
        options: Options,
        scoring: Mapping[str, Json] | None = None,
        score: Scorer | None = None,
    ) -> None:
        super().__init__(options)
        self._scoring: dict[str, Json] = dict(scoring or {"measures": {}})
        self._score = score
        self._described = {
            name: Described(**fields) for name, fields in self._scoring["measures"].items()
        }

    @classmethod
    def stored_measures(cls, scoring: Mapping[str, Json]) -> Mapping[str, Measure]:
        return cls(Options(), scoring).measures()

    def identity(self) -> dict[str, Json]:
        return self._scoring

    def tally(
        self, examples: Sequence[AnyExample], predictions: Sequence[Prediction[Any]]
    ) -> PartlyTallied:
        assert self._score is not None
        items, values = self._score(examples, predictions)
        tallies: list[dict[str, float]] = [{} for _ in items]
        unsplit = dict(values)
        for name, described in self._described.items():
            if rows := _split(name, described, items, values.get(name)):
                del unsplit[name]
                for tally, row in zip(tallies, rows, strict=True):
                    tally |= {f"{name}:{column}": value for column, value in row.items()}
                    if described.is_share and row:
                        tally.setdefault("correct", row["sum"] == row["weight"])
            elif math.isfinite(values.get(name, math.nan)):
                log.warning("%s gets no interval: the examples do not add up to its value.", name)
        return PartlyTallied(tallies, unsplit)

    def measures(self) -> dict[str, Measure]:
        return {name: _measure(name, described) for name, described in self._described.items()}


def score_name(metric: str, filter_name: str) -> str:
    return metric if filter_name == NO_FILTER else f"{metric},{filter_name}"


def filters_of(config: Mapping[str, Json]) -> list[str]:
    return [entry["name"] for entry in config.get("filter_list") or []] or [NO_FILTER]


def scoring_of(
    config: Mapping[str, Json], directions: Mapping[str, bool | None]
) -> dict[str, Json]:
    """Describe a task's scoring, from its configuration and its `higher_is_better`."""
    written = {entry["metric"]: entry for entry in config.get("metric_list") or []}
    measures = {}
    for filter_name in filters_of(config):
        for metric, higher_is_better in directions.items():
            usual = USUAL_AGGREGATIONS.get(metric, "mean")
            aggregation = written.get(metric, {}).get("aggregation", usual)
            if aggregation in SPLITTABLE:
                measures[score_name(metric, filter_name)] = {
                    "aggregation": aggregation,
                    "higher_is_better": higher_is_better,
                    "is_share": metric in SHARES and aggregation == "mean",
                }
    rules = {key: config.get(key) for key in DECIDE_SCORES}
    return {
        "measures": measures,
        "task_version": (config.get("metadata") or {}).get("version"),
        "rules": digest(re.sub(" at 0x[0-9a-fA-F]+", "", json.dumps(rules, sort_keys=True)))[:12],
    }


def _split(
    name: str, described: Described, items: Sequence[Mapping[str, Any]], value: float | None
) -> list[Mapping[str, float]] | None:
    """Each example's tally, or None if they do not add up to the value that lm-eval found."""
    tally, value_of, *_ = SPLITTABLE[described.aggregation]
    if value is None or (described.is_share and not 0 <= value <= 1):
        return None
    try:
        rows = [tally(item[name]) if name in item else {} for item in items]
    except (KeyError, TypeError, ValueError):
        return None
    with np.errstate(all="ignore"):
        ours = value_of(lambda column: np.array([sum(row.get(column, 0.0) for row in rows)]))
    return rows if np.isclose(ours[0], value, rtol=1e-6) else None


def _measure(name: str, described: Described) -> Measure:
    _, value_of, lowest, highest, step_of = SPLITTABLE[described.aggregation]

    def columns(totals: Totals) -> Column:
        return lambda column: totals[f"{name}:{column}"]

    def of(totals: Totals) -> Array:
        return np.where(totals[f"{name}:weight"] > 0, value_of(columns(totals)), np.nan)

    if described.is_share:
        lowest, highest = 0, 1
    return Measure(
        of,
        lowest,
        highest,
        described.higher_is_better,
        step=(lambda totals: step_of(columns(totals))) if step_of else None,
        may_be_share=math.isinf(lowest),
    )
