"""Doing a study's jobs: in this process, in others, or on a Ray cluster."""
