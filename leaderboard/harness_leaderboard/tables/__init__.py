"""The board's tables, the same on a page and in a file."""
