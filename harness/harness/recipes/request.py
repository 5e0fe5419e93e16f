"""What `adapt` is asked to do, before anything is read or loaded."""

from functools import partial

from pydantic_core import to_jsonable_python

from harness import registry
from harness.evaluation.benchmark import Benchmark
from harness.models.resolve import find_model
from harness.options import OptionScopes, Settings, check_names
from harness.recipes.leakage import TrainingData
from harness.recipes.recipe import Job, Recipe
from harness.recipes.tryout import Tryout
from harness.records.catalogue import ModelEntry
from harness.registry.resolve import open_tasks
from harness.tasks.task import AnyTask
from harness.tasks.training import training_defaults
from harness.util.errors import UserError
from harness.util.hashing import Json


class AdaptRequest:
    def __init__(
        self, task: str, model: str, recipe: str, split: str | None, settings: Settings
    ) -> None:
        self.asked = to_jsonable_python({"task": task, "split": split, "settings": settings})
        self.settings, self.recipe = settings, recipe
        first, *others = open_tasks(task, split, settings)
        if others:
            raise UserError(f"{task} is a group of tasks. Adapt to one of them.")
        self.parent = parent = find_model(model)
        self.recipe_class: type[Recipe] = registry.load("recipe", recipe)
        trains = self.recipe_class.lever == "model"
        if trains and parent.editings(settings):
            raise UserError(f"{model} edits its input. Train first, and add the editor afterwards.")
        inherited = parent.task_settings(Benchmark(task, first, settings).family, settings)
        defaults = {**(training_defaults(first) if trains else {}), **inherited}

        def reopen(changes: Settings) -> AnyTask:
            return open_tasks(task, split, {**defaults, **settings, **changes})[0]

        self.benchmark = benchmark = Benchmark(task, reopen({}), settings)
        self.options = self.recipe_class.Options.from_settings(settings)
        self.training = TrainingData(benchmark.task)
        self.job = Job(
            task=self.training.task(),
            metrics=benchmark.metrics,
            model=model,
            entry=parent.entry or ModelEntry(name=model, source=model),
            model_settings=parent.settings_with(settings),
            open_tryout=partial(Tryout, parent, benchmark, self.training, reopen),
        )

    def option_scopes(self) -> OptionScopes:
        own = ("", self.recipe_class.Options)
        return [*self.benchmark.option_scopes(), own, *self.parent.option_scopes()]

    def open(self) -> Recipe:
        check_names(self.settings, self.option_scopes())
        return self.recipe_class(self.job, self.options)

    def description(self, opened: Recipe) -> dict[str, Json]:
        """The part of a system's record that is known before it is made."""
        return {
            "parent": self.job.model,
            "recipe": self.recipe,
            "task": self.benchmark.name,
            "asked": self.asked,
            "settings": opened.options.model_dump(mode="json"),
            "data": opened.data(),
            "identity": opened.identity(),
        }
