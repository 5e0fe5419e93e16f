"""Adapting a model to a task, and the class that a recipe extends."""

from harness.recipes.api import adapt, prepare
from harness.recipes.recipe import Job, Memory, Outcome, Recipe, TrainingText
from harness.recipes.tryout import Trial, Tryout

__all__ = [
    "Job",
    "Memory",
    "Outcome",
    "Recipe",
    "TrainingText",
    "Trial",
    "Tryout",
    "adapt",
    "prepare",
]
