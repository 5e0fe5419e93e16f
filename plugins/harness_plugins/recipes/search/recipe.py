"""What all searches share: rounds within a budget of calls, and a verdict on held-out examples."""

import logging
import math
import random
import statistics
from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import BeforeValidator, NonNegativeInt, PositiveInt

from harness import (
    Candidate,
    Cost,
    Curve,
    Job,
    Options,
    Outcome,
    Recipe,
    Search,
    UserError,
    metering,
    unknown,
)
from harness.backends import OverBudgetError
from harness.data import AnyExample
from harness.recipes import Trial
from harness.records import START
from harness.stats import holm
from harness.tasks import (
    examples_digest,
    hold_out,
    trained_settings,
)
from harness.util import Json, process_count

log = logging.getLogger("harness")

Texts = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class SearchOptions(Options):
    budget: PositiveInt | None = None
    search_examples: PositiveInt = 200
    held_out_examples: PositiveInt = 300
    objectives: Texts = ()
    search_seed: NonNegativeInt = 0


class Plan(NamedTuple):
    """The most model calls that a search makes before its rounds, in each one, and after them."""

    before: int
    each_round: int
    rounds: int
    after: int

    @property
    def calls(self) -> int:
        return self.before + self.rounds * self.each_round + self.after


class Finalists(NamedTuple):
    best: Candidate
    others: Sequence[Candidate] = ()
    """Further candidates to score on the held-out examples."""


class SearchRecipe(Recipe):
    """A recipe that tries candidates on some training examples, and tests the best on others.

    Its choices follow from its seed and from cached replies, so a killed search resumes by replay.
    """

    Options = SearchOptions
    options: SearchOptions
    seed_option = "search_seed"
    round_names: ClassVar[tuple[str, str]] = ("round", "rounds")
    may_quote_data: ClassVar[bool] = True
    """False if no word of the examples can get into its candidates, which can then be published."""

    def __init__(self, job: Job, options: SearchOptions) -> None:
        super().__init__(job, options)
        if process_count() > 1:
            raise UserError("A search runs in one process. Start it without accelerate launch.")
        self.tryout = job.open_tryout()
        self.objectives = self._objectives()
        self.rng = random.Random(options.search_seed)
        self.searched, self.held_out = self._split()
        self.start = Candidate(name=START, origin="the parent as it is")
        if not self.fits(self.start):
            raise UserError(
                f"Some training prompts overrun the context of {job.model}. "
                "If it can take more, say so with --set model.context=N."
            )
        self.candidates = {START: self.start}
        self.counts: Counter[str] = Counter()
        self.curves: dict[str, Curve] = {}
        self.trainings: list[Cost] = []

    @classmethod
    def check(cls, job: Job, options: Any) -> None:
        super().check(job, options)
        if not any(metric.learns_its_measures for metric in job.metrics.values()):
            names = {name for metric in job.metrics.values() for name in metric.measures()}
            for objective in options.objectives:
                if objective not in names and objective.rpartition(".")[2] not in names:
                    raise unknown("objective", objective, names)

    @abstractmethod
    def plan(self) -> Plan:
        """Estimate the model calls, which are announced and fitted to the budget."""

    @abstractmethod
    def begin(self) -> None:
        """Do what precedes the first round, such as scoring the starting point."""

    @abstractmethod
    def run_round(self, number: int) -> None:
        """Run one round. The first has the number 1."""

    @abstractmethod
    def finalists(self) -> Finalists:
        """Choose the candidates to test on the held-out examples."""

    def data(self) -> str:
        return examples_digest(self.job.task, [*self.searched, *self.held_out])

    def identity(self) -> dict[str, Json]:
        model = self.tryout.client
        return {
            "model": model.backend.identity() if model else self.job.model,
            "task": self.job.task.options.model_dump(mode="json"),
            "objectives": self.objectives,
            "metrics": {name: metric.described() for name, metric in self.job.metrics.items()},
        }

    def make(self, folder: Path, scratch: Path) -> Outcome:
        self.folder, self.scratch = folder, scratch
        plan, budget = self._within_budget(self.plan()), self.options.budget
        with metering(budget and budget - plan.after) as meter:
            self.begin()
            try:
                for number in range(1, plan.rounds + 1):
                    self.run_round(number)
            except OverBudgetError:
                self.counts["stopped_by_the_budget"] = 1
            meter.budget = budget
            search = self._conclude(self.finalists())
        trainings = self.trainings
        return Outcome(
            source=None,
            cost=Cost(
                seconds=meter.seconds + sum(cost.seconds for cost in trainings),
                steps=sum(cost.steps for cost in trainings),
                tokens=meter.tokens + sum(cost.tokens for cost in trainings),
                trained_parameters=max((cost.trained_parameters for cost in trainings), default=0),
                calls=meter.calls,
            ),
            curves=self.curves,
            counts=+self.counts,
            task_settings=trained_settings(self.job.task),
            examples=[*self.searched, *self.held_out],
            search=search,
        )

    def calls_for(self, examples: Sequence[AnyExample]) -> int:
        """The model calls that score one candidate, not counting those of its own editor."""
        own = len(self.tryout.requests(self.start, examples))
        return own + len(examples) * self.tryout.other_calls_per_example

    def fits(self, candidate: Candidate) -> bool:
        return self.tryout.fits(candidate, [*self.searched, *self.held_out])

    def predict(self, candidate: Candidate, examples: Sequence[AnyExample]) -> Trial:
        return self.tryout.predict(candidate, examples, self.folder)

    def scored(self, candidate: Candidate, trial: Trial | None = None) -> Candidate:
        """A copy of the candidate with its scores on the search's examples."""
        trial = trial or self.predict(candidate, self.searched)
        values = {name: trial.value(name) for name in self.objectives}
        finite = {name: value for name, value in values.items() if math.isfinite(value)}
        return candidate.model_copy(update={"searched": finite})

    def record(self, candidate: Candidate) -> Candidate:
        self.candidates[candidate.name] = candidate
        return candidate

    def direction(self, objective: str) -> int:
        """1 if a higher score is better, and otherwise -1."""
        return 1 if self.tryout.measures[objective].higher_is_better else -1

    def fitnesses(self, candidate: Candidate) -> list[float]:
        """The score for each objective, signed so that more is better. A missing one is worst."""
        found = candidate.searched
        return [self.direction(n) * found[n] if n in found else -1e9 for n in self.objectives]

    def mean_fitness(self, candidate: Candidate) -> float:
        return statistics.fmean(self.fitnesses(candidate))

    def report(self, when: str, candidate: Candidate) -> None:
        scores = ", ".join(f"{name} {value:.4f}" for name, value in candidate.searched.items())
        log.warning("%s: %s on the search's examples.", when, scores)

    def _objectives(self) -> list[str]:
        tryout = self.tryout
        chosen = self.options.objectives or tryout.handles.objectives or [tryout.headline]
        directed = [name for name, m in tryout.measures.items() if m.higher_is_better is not None]
        for name in chosen:
            if name not in directed:
                raise unknown("objective", name, directed)
        return list(dict.fromkeys(chosen))

    def _split(self) -> tuple[list[AnyExample], list[AnyExample]]:
        """Split by group into search and held-out examples. With too few, both parts shrink."""
        examples, options = self.tryout.examples, self.options
        sizes = options.search_examples, options.held_out_examples
        if len(examples) - len(seen := self.tryout.seen) >= sum(sizes):
            examples = [example for example in examples if example.id not in seen]
        share = sizes[1] / max(len(examples), sum(sizes))
        searched, held_out = hold_out(examples, share, options.search_seed)
        if not held_out:
            raise UserError("A search needs two groups of training examples that give no shots.")
        return (
            self.rng.sample(searched, min(sizes[0], len(searched))),
            self.rng.sample(held_out, min(sizes[1], len(held_out))),
        )

    def _within_budget(self, plan: Plan) -> Plan:
        budget, asked = self.options.budget or plan.calls, plan.rounds
        if budget < (least := plan._replace(rounds=min(1, asked)).calls):
            raise UserError(
                f"The shortest search can take {least:,} model calls, and the budget is "
                f"{budget:,}. Raise it, or lower search_examples and held_out_examples."
            )
        if plan.calls > budget:
            plan = plan._replace(rounds=(budget - plan.before - plan.after) // plan.each_round)
        rounds = str(asked) if plan.rounds == asked else f"the budget's {plan.rounds} of {asked}"
        search = f"{rounds} {self.round_names[asked > 1]} on {len(self.searched):,} examples, and "
        # A later stage is asked as often as the earlier one's answers say.
        bound = "about" if len(self.job.task.stages) > 1 else "at most"
        log.warning(
            "%s",
            f"This makes {bound} {plan.calls:,} model calls: {search if asked else ''}"
            f"a test on {len(self.held_out):,} held-out examples.",
        )
        return plan

    def _conclude(self, finalists: Finalists) -> Search:
        """Test the finalists, and keep the best only if it beats the start on held-out examples."""
        names = [START, *(one.name for one in (finalists.best, *finalists.others))]
        shown = dict.fromkeys(chain(self.objectives, self.tryout.handles.objectives))
        trial = {n: self.predict(self.candidates[n], self.held_out) for n in dict.fromkeys(names)}
        for name, its in trial.items():
            found = {"held_out": its.scores(shown), "held_out_tokens": its.prompt_tokens}
            self.record(self.candidates[name].model_copy(update=found))
        best, start = trial[finalists.best.name], trial[START]
        gain = best.against(start, self.objectives)
        rise = sum(self.direction(name) * found.difference for name, found in gain.items())
        is_better = (round(rise, 12), start.prompt_tokens - best.prompt_tokens) > (0, 0)
        return Search(
            may_quote_data=self.may_quote_data,
            objectives=tuple(self.objectives),
            search_examples=len(self.searched),
            held_out_examples=len(self.held_out),
            candidates=tuple(self.candidates.values()),
            best=finalists.best.name,
            gain=dict(zip(gain, holm(list(gain.values())), strict=True)),
            kept=finalists.best.name if is_better else START,
            held_out_but_trained_on=sum(one.id in self.tryout.seen for one in self.held_out),
        )
