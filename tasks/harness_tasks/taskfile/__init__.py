"""Tasks that users define in a TOML file. docs/how-to/task-files.md describes it."""
