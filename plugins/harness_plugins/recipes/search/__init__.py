"""Recipes that leave a model frozen, and change its prompt or its input."""
