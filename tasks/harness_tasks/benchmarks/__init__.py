"""The built-in benchmarks that have code of their own."""
