"""Grids of runs from one file."""

from harness.studies.api import Study, plan_study, study

__all__ = ["Study", "plan_study", "study"]
