"""The backends `hf:`, `bnb4:` and `bnb8:`. docs/how-to/models.md describes what they do."""
