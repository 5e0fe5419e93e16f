"""The `api:` backend. docs/api.md describes what it does."""
