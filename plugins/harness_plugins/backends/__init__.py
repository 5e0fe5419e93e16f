"""The ways to reach a model: on this machine, or through an API."""
