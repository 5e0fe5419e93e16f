"""The `gguf:` backend. docs/how-to/models.md describes what it does."""
