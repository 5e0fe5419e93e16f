"""`accelerate launch` runs the whole command in each process, and only the first one writes."""

import os


def is_main_process() -> bool:
    return os.environ.get("RANK", "0") == "0"


def process_count() -> int:
    return int(os.environ.get("WORLD_SIZE", "1"))
