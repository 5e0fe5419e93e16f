"""Recipes that train the model."""
