"""The classes of the catalogue's tasks."""

import pkgutil
from functools import cache, lru_cache
from pathlib import Path

from harness_tasks import catalogue
from harness_tasks.taskfile.declaration import read_declaration
from harness_tasks.taskfile.examples import Split, read_examples
from harness_tasks.taskfile.task import DeclaredTask, declare

WITH_CODE = {"healthver": "harness_tasks.benchmarks.healthver.task:HealthVer"}
"""The tasks that add methods to their declaration, each with its subclass of `CatalogueTask`."""


class CatalogueTask(DeclaredTask):
    """Its data is pinned, so it is read once, though a search opens the task for each prompt."""

    def read(self, split: str) -> Split:
        path = self.declaration.data[split].path()
        return _read_once(self.name, path, tuple(self.options.columns()))


@cache
def catalogue_task(name: str) -> type[CatalogueTask]:
    base = pkgutil.resolve_name(WITH_CODE[name]) if name in WITH_CODE else CatalogueTask
    return declare(read_declaration(catalogue.FOLDER / f"{name}.toml"), base)


@lru_cache(maxsize=4)
def _read_once(name: str, path: Path, shown: tuple[str, ...]) -> Split:
    return read_examples(catalogue_task(name).declaration, path, shown)
