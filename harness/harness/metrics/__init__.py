"""What a metric implements."""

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
