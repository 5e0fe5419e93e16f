"""The bridge to lm-eval: its tasks on our backends, and its results in our store."""
