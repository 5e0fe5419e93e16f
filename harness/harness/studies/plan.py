"""From a study file to its cells, with every check that needs no download."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product
from pathlib import Path

from harness.backends.backend import Footprint
from harness.evaluation.benchmark import Benchmark
from harness.evaluation.evaluation import benchmarks_named
from harness.models.model import Model, SearchedOptions
from harness.models.resolve import find_model
from harness.options import SYSTEM_PREFIX, Options, OptionScopes, check_names, scopes_of, taken
from harness.recipes.request import AdaptRequest
from harness.studies.cells import AdaptStep, Cell, Settings
from harness.studies.spec import AS_IT_IS, Grid, read_grids
from harness.tasks.files import FromFiles
from harness.tasks.task import AnyTask
from harness.tasks.training import can_train, few_shot_examples, training_examples
from harness.util.errors import UserError, at, unknown
from harness.util.paths import user_path

TASK_SEED = "seed"
# What a process needs beside the weights, as the local backends reckon it.
MARGIN, RESERVE = 1.1, 10**9


@dataclass
class Plan:
    cells: list[Cell] = field(default_factory=list)
    memory: dict[Cell | AdaptStep, float | None] = field(default_factory=dict)
    """The least bytes, or None where a model's size is not known."""
    task_files: set[Path] = field(default_factory=set)
    paths: set[str] = field(default_factory=set)
    """The other files and folders that the study names, as they are written."""

    @property
    def adapt_steps(self) -> list[AdaptStep]:
        return list(dict.fromkeys(cell.adapt_step for cell in self.cells if cell.adapt_step))

    @property
    def steps(self) -> list[AdaptStep | Cell]:
        return [*self.adapt_steps, *self.cells]


def read_plan(path: Path) -> Plan:
    """Expand a study file into its cells, and give each cell the settings that it takes."""
    planner, grids = _Planner(path.parent), read_grids(path)
    scopes, used = {}, {}
    for place, grid in grids.items():
        with at(place):
            cells, scopes[place] = planner.add(grid)
        used[place] = set(taken(grid.settings | grid.sweep, scopes[place]))
        used[place] |= {"seeds" for cell in cells if cell.seed_option}
        used[place] |= {"adapt_on" for cell in cells if cell.adapt_step}
    for place, grid in grids.items():
        reached = used[place] | (set().union(*used.values()) - grid.own)
        with at(place):
            given = grid.settings | grid.sweep
            check_names({key: given[key] for key in given if key not in reached}, scopes[place])
            if grid.seeds and "seeds" not in reached:
                raise UserError("seeds needs a recipe, or a task with shots to draw.")
            if grid.adapt_on and "adapt_on" not in reached:
                raise UserError("adapt_on needs recipes.")
    return planner.plan


class _Planner:
    def __init__(self, folder: Path) -> None:
        self.plan = Plan()
        self._folder = folder
        self._model = cache(find_model)
        self._scopes: set[tuple[str, type[Options]]] = set()
        self._read: set[tuple[str, str]] = set()

    def add(self, grid: Grid) -> tuple[list[Cell], OptionScopes]:
        """Returns its cells, and the options that they take."""
        self._scopes.clear()
        cells = []
        axes = product(grid.models, grid.recipes, grid.tasks, grid.combinations())
        for model, recipe, task, settings in axes:
            asked = Cell(self._located(task), model, None, grid.split, grid.limit, settings)
            cells += self._cells(grid, asked, recipe)
        self.plan.cells = list(dict.fromkeys(self.plan.cells + cells))
        return cells, list(self._scopes)

    def _cells(self, grid: Grid, cell: Cell, recipe: str) -> list[Cell]:
        model = self._model(cell.model)
        if model.target.startswith(("/", "./", "../", "~")) or os.path.lexists(model.target):
            self.plan.paths.add(model.target)
        benchmarks = self._benchmarks(cell.task, cell.split, cell.settings)
        scopes = scopes_of(*benchmarks, model)
        self._scopes.update(scopes)
        if recipe == AS_IT_IS:
            return self._as_it_is(grid, cell, benchmarks, scopes)
        return self._adapted(grid, cell, recipe, benchmarks, scopes)

    def _as_it_is(
        self, grid: Grid, cell: Cell, benchmarks: Sequence[Benchmark], scopes: OptionScopes
    ) -> list[Cell]:
        model, settings = self._model(cell.model), taken(cell.settings, scopes)
        model.check([benchmark.task for benchmark in benchmarks], settings)
        for benchmark in benchmarks:
            model.task_settings(benchmark.family, settings)
        if not model.is_prompted:
            settings = {k: v for k, v in settings.items() if not _shapes_prompts(k, benchmarks)}
        draws = model.is_prompted and any(_draws(benchmark.task) for benchmark in benchmarks)
        option = TASK_SEED if draws else ""
        cells = _seeded(replace(cell, settings=settings), option, grid.seeds)
        footprint = self._footprint(model, settings, [one.task.options for one in benchmarks])
        self.plan.memory |= dict.fromkeys(cells, _needed(footprint.bytes) if footprint else None)
        return cells

    def _adapted(
        self,
        grid: Grid,
        cell: Cell,
        recipe: str,
        benchmarks: Sequence[Benchmark],
        scopes: OptionScopes,
    ) -> list[Cell]:
        adapt_step = AdaptStep(
            task=self._located(grid.adapt_on) if grid.adapt_on else cell.task,
            model=cell.model,
            recipe=recipe,
            split="sample" if cell.split == "sample" else None,
            settings={k: v for k, v in cell.settings.items() if not k.startswith(SYSTEM_PREFIX)},
        )
        request = AdaptRequest(**vars(adapt_step))
        kind = request.recipe_class
        with at(f"{recipe} on {adapt_step.task}"):
            kind.check(request.job, request.options)
            _check_use(request, benchmarks, cell.settings)
        self._note(request.benchmark, training=can_train(request.job.task))
        if kind.lever != "model":
            scopes = [*scopes, (SYSTEM_PREFIX, SearchedOptions)]
        self._scopes.update(scopes, request.option_scopes())
        adapt_step = replace(
            adapt_step, settings=taken(adapt_step.settings, request.option_scopes())
        )
        cell = replace(cell, adapt_step=adapt_step, settings=taken(cell.settings, scopes))
        cells = _seeded(cell, kind.seed_option, grid.seeds)
        footprint = self._footprint(
            request.parent, adapt_step.settings, [request.options, request.job.task.options]
        )
        to_make, to_run = map(_needed, kind.memory(footprint)) if footprint else (None, None)
        self.plan.memory |= {cell.adapt_step: to_make for cell in cells if cell.adapt_step}
        self.plan.memory |= dict.fromkeys(cells, to_run)
        return cells

    def _footprint(
        self, model: Model, settings: Settings, options: Sequence[Options]
    ) -> Footprint | None:
        """The model's footprint, plus that of the largest other model that `options` name."""
        named = {name for some in options for name in some.models()} - {model.name}
        others = [self._model(name).footprint({}) for name in sorted(named)]
        if (own := model.footprint(settings)) is None or None in others:
            return None
        other = max(filter(None, others), default=Footprint(0, 0))
        return Footprint(own.parameters + other.parameters, own.bytes + other.bytes)

    def _benchmarks(self, task: str, split: str | None, settings: Settings) -> list[Benchmark]:
        benchmarks = benchmarks_named(task, split, settings)
        for benchmark in benchmarks:
            self._note(benchmark, training=False)
        return benchmarks

    def _note(self, benchmark: Benchmark, *, training: bool) -> None:
        """Record the task's paths, and read a task file's data now, so that mistakes show early."""
        task = benchmark.task
        self.plan.paths |= {
            str(benchmark.settings[name])
            for name, value in task.options
            if isinstance(value, Path) and name in benchmark.settings
        }
        if not isinstance(task, FromFiles):
            return
        self.plan.task_files |= set(task.files())
        reading = (benchmark.asked_as, f"{task.split} {training} {task.options!r}")
        if reading not in self._read:
            self._read.add(reading)
            training_examples(task) if training else task.examples()
            few_shot_examples(task)

    def _located(self, task: str) -> str:
        """A task file is looked for beside the study first."""
        beside = self._folder / user_path(task)
        return os.path.relpath(beside) if beside.suffix and beside.is_file() else task


def _seeded(cell: Cell, option: str, seeds: Sequence[int] | None) -> list[Cell]:
    if not (option and seeds):
        return [cell]
    if option in cell.all_settings:
        raise UserError(f"seeds sets {option}. Give only one of them.")
    cell = replace(cell, seed_option=option)
    if adapt_step := cell.adapt_step:
        adapt_steps = (
            replace(adapt_step, settings=adapt_step.settings | {option: seed}) for seed in seeds
        )
        return [replace(cell, adapt_step=seeded) for seeded in adapt_steps]
    return [replace(cell, settings=cell.settings | {option: seed}) for seed in seeds]


def _draws(task: AnyTask) -> bool:
    options = dict(task.options)
    return TASK_SEED in options and options.get("shots") != 0


def _check_use(request: AdaptRequest, benchmarks: Sequence[Benchmark], settings: Settings) -> None:
    """Refuse now what would otherwise fail only after the system has been made."""
    kind, family = request.recipe_class, request.benchmark.family
    if kind.lever == "prompt" and (others := [b.name for b in benchmarks if b.family != family]):
        raise UserError(f"Its prompts are for that task, and not for {others[0]}.")
    pick = SearchedOptions.from_settings(settings, SYSTEM_PREFIX).pick
    if pick and (names := kind.candidate_names(request.options)) and pick not in names:
        raise unknown("candidate", pick, names)


def _shapes_prompts(key: str, benchmarks: Sequence[Benchmark]) -> bool:
    return all(key.partition(".")[0] in benchmark.task.prompt_options for benchmark in benchmarks)


def _needed(weight_bytes: float) -> float:
    return round(MARGIN * weight_bytes + RESERVE) if weight_bytes else 0
