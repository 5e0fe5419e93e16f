"""The `hf:` backend. docs/models.md describes what it does."""
