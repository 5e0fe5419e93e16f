"""The study file itself. docs/how-to/studies.md describes it."""

import math
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    JsonValue,
    NonNegativeInt,
    PositiveInt,
    StringConstraints,
)

from harness.data.files import read_toml
from harness.options import MODEL_PREFIX
from harness.util.errors import UserError, at, unknown
from harness.util.hashing import Json

T = TypeVar("T")

AS_IT_IS = "none"
MAX_CELLS = 10_000

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Some = Annotated[
    list[T],
    Field(min_length=1),
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
]


class Grid(BaseModel, strict=True):
    tasks: Some[Name]
    models: Some[Name]
    recipes: Some[Name] = [AS_IT_IS]
    adapt_on: Name | None = None
    seeds: Some[NonNegativeInt] | None = None
    split: Name | None = None
    limit: PositiveInt | None = None
    settings: dict[str, JsonValue] = {}
    sweep: dict[str, Some[JsonValue]] = {}
    own: set[str]
    """The keys and settings that are written in it, and not above all grids."""

    def size(self) -> int:
        axes = [self.tasks, self.models, self.recipes, self.seeds or [0], *self.sweep.values()]
        return math.prod(len(axis) for axis in axes if isinstance(axis, list))

    def combinations(self) -> Iterator[dict[str, Json]]:
        for chosen in product(*self.sweep.values()):
            yield self.settings | dict(zip(self.sweep, chosen, strict=True))


KEYS = Grid.model_fields.keys() - {"own"}


def read_grids(path: Path) -> dict[str, Grid]:
    """The grids, by what an error message calls each. Keys above `[[grid]]` hold for all."""
    common = read_toml(path)
    tables = common.pop("grid", [{}])
    tables = tables if isinstance(tables, list) else [tables]
    if not tables or not all(isinstance(table, dict) for table in tables):
        raise UserError(f"{path}: write [[grid]] above the keys of each grid.")
    grids = {}
    for number, table in enumerate(tables, start=1):
        place = f"{path}, grid {number}" if len(tables) > 1 else str(path)
        with at(place):
            grids[place] = _grid(common, table)
    if (size := sum(grid.size() for grid in grids.values())) > MAX_CELLS:
        raise UserError(f"{path} has {size:,} cells, and the limit is {MAX_CELLS:,}.")
    return grids


def _grid(common: Mapping[str, Json], own: Mapping[str, Json]) -> Grid:
    for key in (*common, *own):
        if key not in KEYS:
            raise UserError(
                f"{unknown('key', key, [*KEYS, 'grid'])} Options belong in settings or sweep."
            )
    fixed: dict[str, Json] = {}
    swept: dict[str, Json] = {}
    for keys in (common, own):
        settings, sweep = _dotted(keys, "settings"), _dotted(keys, "sweep")
        if both := sorted(settings.keys() & sweep.keys()):
            raise UserError(f"{both[0]} is in both settings and sweep.")
        fixed |= settings
        swept = {key: swept[key] for key in swept if key not in settings} | sweep
    fixed = {key: fixed[key] for key in fixed if key not in swept}
    merged = {"settings": fixed, "sweep": swept, "own": {*own, *settings, *sweep}}
    return Grid.model_validate({**common, **own, **merged})


def _dotted(keys: Mapping[str, Json], name: str) -> dict[str, Json]:
    """TOML reads `model.dtype = …` as a table, and `--set` as one key."""
    if not isinstance(table := keys.get(name, {}), dict):
        raise UserError(f"{name} is a table, such as {name} = {{ shots = … }}.")
    flat = _opened(table)
    of_the_model = {key: flat[key] for key in flat if key.startswith(MODEL_PREFIX)}
    return {key: flat[key] for key in flat if key not in of_the_model} | _opened(of_the_model)


def _opened(table: Mapping[str, Json]) -> dict[str, Json]:
    flat: dict[str, Json] = {}
    for key, value in table.items():
        members = value.items() if isinstance(value, dict) else [("", value)]
        flat |= {f"{key}.{member}".rstrip("."): one for member, one in members}
    return flat
