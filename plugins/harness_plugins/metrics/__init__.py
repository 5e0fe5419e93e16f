"""Metrics for texts and labels. docs/metrics.md describes them."""
