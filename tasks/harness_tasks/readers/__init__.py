"""The formats that a task's data can have."""
