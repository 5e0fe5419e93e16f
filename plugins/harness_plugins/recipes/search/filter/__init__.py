"""Showing a frozen system only the posts that help it."""
