"""Checking health claims against scientific evidence."""
