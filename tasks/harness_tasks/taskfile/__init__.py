"""Tasks that users define in a TOML file. docs/task-files.md describes it."""
