"""One model on one benchmark: opened and checked, and not yet run."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from itertools import chain
from typing import TypeAlias

from harness.data.example import AnyExample
from harness.evaluation.batches import growing_batches
from harness.evaluation.benchmark import Benchmark
from harness.models.model import Model
from harness.options import Settings, check_names, scopes_of
from harness.records.predictions import Predictions
from harness.records.run import Invocation, Result, Run
from harness.registry.resolve import open_tasks
from harness.tasks.running_text import ScoresDocuments
from harness.tasks.training import FewShot
from harness.tasks.training_data import training_digest
from harness.util.errors import UserError
from harness.util.hashing import digest

# Examples that were trained on can lift a score by as much as their share.
TOLERATED_OVERLAP = 0.01

StopRule: TypeAlias = Callable[[Run], bool]


class Evaluation:
    """One model on one benchmark, checked and ready to run."""

    def __init__(
        self, benchmark: Benchmark, model: Model, split: str | None, limit: int | None
    ) -> None:
        self.benchmark, self.model, self._seen = benchmark, model, model.seen
        task = benchmark.task
        examples = task.select(benchmark.examples)
        if not examples:
            raise UserError(f"No example of {benchmark.name} suits these settings.")
        self.examples = task.select(examples, limit)
        self._invocation = Invocation(
            verb="run",
            task=benchmark.asked_as,
            split=split,
            limit=limit if len(self.examples) < len(examples) else None,
            settings=benchmark.settings_taken(*model.option_scopes()),
        )

    @cached_property
    def fingerprint(self) -> str:
        task = self.benchmark.task
        return digest(
            version("vernacular-harness"),
            self.benchmark.fingerprint,
            [example.id for example in self.examples],
            task.options.model_dump(mode="json"),
            self._training_data,
            self.model.fingerprint(task),
        )

    def predict(self, examples: Sequence[AnyExample]) -> Predictions:
        inputs = [example.input for example in examples]
        return self.model.predict(self.benchmark.task, self.benchmark.metrics, inputs)

    def run(self, until: StopRule | None = None) -> tuple[Run, list[Result]]:
        if until is None:
            # In one batch, since a backend shares most work when it sees all prompts together.
            return self._scored(self.examples, self.predict(self.examples))
        for scored in self.in_batches():
            if until(scored[0]):
                break
        return scored

    def in_batches(self) -> Iterator[tuple[Run, list[Result]]]:
        """After each batch, the run of all examples so far. The last one is the whole run."""
        done: list[int] = []
        so_far: Predictions | None = None
        for batch in growing_batches([example.group for example in self.examples]):
            predicted = self.predict([self.examples[position] for position in batch])
            so_far = so_far.followed_by(predicted) if so_far else predicted
            done += batch
            in_order = so_far.reordered(sorted(range(len(done)), key=done.__getitem__))
            yield self._scored([self.examples[position] for position in sorted(done)], in_order)

    def _scored(
        self, examples: Sequence[AnyExample], predicted: Predictions
    ) -> tuple[Run, list[Result]]:
        predicted = replace(self._marked(predicted), training_data=self._training_data)
        run, results = self.benchmark.score(examples, predicted, self._invocation)
        # A study must not take a run that stopped early for the one that it plans.
        is_whole = len(examples) == len(self.examples)
        return run.model_copy(update={"fingerprint": self.fingerprint if is_whole else ""}), results

    @cached_property
    def _training_data(self) -> str:
        """A digest of the whole training split, if shots or a baseline are drawn from it."""
        task, model = self.benchmark.task, self.model
        if model.client:
            is_read = isinstance(task, FewShot) and task.reads_training_data(model.client.toolkit())
        else:
            is_read = not model.adaptation
        return training_digest(task) if is_read else ""

    def _marked(self, predicted: Predictions) -> Predictions:
        """Count the examples that the system was trained on. More than a few cost it its rank."""
        if not (seen := self._seen):
            return predicted
        task, examples = self.benchmark.task, self.benchmark.examples
        texts = task.running_texts() if isinstance(task, ScoresDocuments) else ()
        documents = sum(map(seen.overlaps, texts))
        known = len(seen.among(task, examples))
        counts = +Counter(documents_trained_on=documents, examples_trained_on=known)
        unranked = ["overlap"] if documents or known > TOLERATED_OVERLAP * len(examples) else []
        return replace(
            predicted,
            counts={**predicted.counts, **counts},
            unranked=[*predicted.unranked, *unranked],
        )


def benchmarks_named(name: str, split: str | None, settings: Settings) -> list[Benchmark]:
    return [Benchmark(name, task, settings) for task in open_tasks(name, split, settings)]


def open_evaluations(
    benchmarks: Sequence[Benchmark],
    models: Sequence[Model],
    split: str | None,
    limit: int | None,
    settings: Settings,
) -> list[Evaluation]:
    """Open each model on each benchmark. The cheapest checks come first, and downloads last."""
    check_names(settings, scopes_of(*benchmarks, *models))
    plan = {model: [_as_trained(one, model, split) for one in benchmarks] for model in models}
    for model, its_benchmarks in plan.items():
        model.open([benchmark.task for benchmark in its_benchmarks], settings)
    for benchmark in dict.fromkeys(chain.from_iterable(plan.values())):
        benchmark.prepare()
    return [Evaluation(one, model, split, limit) for model in plan for one in plan[model]]


def _as_trained(benchmark: Benchmark, model: Model, split: str | None) -> Benchmark:
    if not (kept := model.task_settings(benchmark.family, benchmark.settings)):
        return benchmark
    [task] = open_tasks(benchmark.asked_as, split, {**kept, **benchmark.settings})
    return Benchmark(benchmark.asked_as, task, benchmark.settings)
