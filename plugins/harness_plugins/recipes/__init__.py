"""The recipes of `harness adapt`: those that train a model, and those that search."""
