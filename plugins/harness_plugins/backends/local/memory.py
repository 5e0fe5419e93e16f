"""How much main memory there is."""

from pathlib import Path

import psutil

GB = 10**9
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def main_memory() -> int:
    """The bytes of RAM that the machine has, or the container's limit if that is lower."""
    limits = [Path(file).read_text().strip() for file in CONTAINER_LIMITS if Path(file).exists()]
    return min([int(psutil.virtual_memory().total), *(int(n) for n in limits if n.isdigit())])
