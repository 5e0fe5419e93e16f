"""`harness new-plugin`."""
