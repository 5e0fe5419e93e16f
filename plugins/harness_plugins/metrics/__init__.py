"""Metrics for texts and labels. docs/reference/metrics.md describes them."""
