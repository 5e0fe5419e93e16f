"""Continued pretraining on dialogue."""
