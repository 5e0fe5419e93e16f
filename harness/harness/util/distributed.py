"""`accelerate launch` runs the whole command in each process, and only the first one writes."""

import os


def is_main_process() -> bool:
    """Whether this process has rank 0, or runs alone. Only such a process should write files."""
    return os.environ.get("RANK", "0") == "0"


def process_count() -> int:
    """The number of processes that `accelerate launch` started, or 1 without it."""
    return int(os.environ.get("WORLD_SIZE", "1"))
