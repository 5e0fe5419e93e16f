"""`dialogue_fr`. docs/benchmarks/dialogue.md describes it."""
