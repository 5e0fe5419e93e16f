"""GermEval 2023 speaker attribution. docs/germeval.md describes the task and its scoring."""
