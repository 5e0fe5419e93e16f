"""Prompts that evolve towards one or several objectives."""
