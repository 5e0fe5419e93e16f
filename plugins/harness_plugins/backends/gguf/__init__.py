"""The `gguf:` backend. docs/models.md describes what it does."""
