"""The backends `hf:`, `bnb4:` and `bnb8:`. docs/models.md describes what they do."""
