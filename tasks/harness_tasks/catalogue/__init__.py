"""The built-in tasks that are declared. Each TOML file here is one, and has the file's name.

Every command imports this module, so it only lists them. `task.py` makes their classes.
"""

from functools import cache
from pathlib import Path

from harness import Entry
from harness.data import read_toml

FOLDER = Path(__file__).parent


def catalogue_entries() -> list[Entry]:
    return [_entry(path) for path in sorted(FOLDER.glob("*.toml"))]


@cache
def _entry(path: Path) -> Entry:
    written = read_toml(path)
    facts = {key: written.get(key, "") for key in ("description", "licence", "credit")}
    return Entry(path.stem, f"{__name__}.task:catalogue_task", argument=path.stem, **facts)
