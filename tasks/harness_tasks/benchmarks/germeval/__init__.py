"""GermEval 2023 speaker attribution. docs/benchmarks/germeval.md describes it."""
