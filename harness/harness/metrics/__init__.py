"""The class that a metric extends, and helpers for its measures."""

from harness.metrics.metric import (
    Array,
    Measure,
    Metric,
    PartlyTallied,
    Similarity,
    SimilarityMetric,
    Totals,
    mean_of,
    ratio,
)

__all__ = [
    "Array",
    "Measure",
    "Metric",
    "PartlyTallied",
    "Similarity",
    "SimilarityMetric",
    "Totals",
    "mean_of",
    "ratio",
]
