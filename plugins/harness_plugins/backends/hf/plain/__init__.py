"""The path that serves every architecture: padded batches, as transformers runs them."""
