"""The tasks and metrics of other libraries."""
