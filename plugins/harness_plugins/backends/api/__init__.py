"""The `api:` backend. docs/how-to/api.md describes what it does."""
