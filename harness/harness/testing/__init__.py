"""Checks for a plugin's own tests."""

from harness.testing.backend import check_backend

__all__ = [
    "check_backend",
]
