"""The metric: it finds out which of a module's scores are means over examples."""

import math
import random
from collections.abc import Mapping, Sequence
from contextlib import suppress
from numbers import Real
from statistics import fmean
from typing import TYPE_CHECKING, Any, ClassVar

import harness
from harness import Measure, Metric, PartlyTallied, Prediction, UserError
from harness.data import AnyExample
from harness.options import Arguments
from harness.util import Json, not_installed, some_of, user_path

if TYPE_CHECKING:
    from harness_plugins.bridges.evaluate.module import Module

PREFIX = "evaluate:"
TRIAL_SIZE = 24


class EvaluateOptions(harness.Options):
    config: str | None = None
    arguments: Arguments = {}  # noqa: RUF012 (pydantic copies it)


class EvaluateMetric(Metric):
    """A module of evaluate as a metric, with intervals for the scores that are means.

    A module does not say which those are, or whether higher is better, so it is tried on outputs
    made from the gold. That trial finds the same for every run of a benchmark.
    """

    Options = EvaluateOptions
    options: EvaluateOptions
    libraries = ("evaluate",)
    learns_its_measures = True
    target: ClassVar[str]

    def prepare(self, examples: Sequence[AnyExample]) -> None:
        self._module = module = _load(self.target, self.options, examples)
        tried = _trial(examples)
        right = [example.references[0] for example in tried]
        swapped = right[1:] + right[:1]
        shortened = [text[: len(text) * 2 // 3] for text in right] if module.takes_text else right
        mixed = [(right, swapped, shortened)[at % 3][at] for at in range(len(tried))]
        found, fewer = module.compute(tried, mixed), module.compute(tried[1:], mixed[1:])
        # Some modules give a list, with a score for each example.
        self._listed = _lists(found, len(tried)) & _lists(fewer, len(tried) - 1)
        if not self._scores(found):
            raise UserError(f"{self.name} gives no single number, only {some_of(list(found))}.")
        best, worse = (self._scores(module.compute(tried, texts)) for texts in (right, swapped))
        self._directions = {
            name: None if math.isclose(best[name], worse[name]) else best[name] > worse[name]
            for name in self._by_example(tried, mixed, found, list(self._scores(found)))
        }

    def identity(self) -> dict[str, Json]:
        return {"module": self._module.fingerprint, "higher_is_better": self._directions}

    def tally(
        self, examples: Sequence[AnyExample], predictions: Sequence[Prediction[str]]
    ) -> PartlyTallied:
        outputs = [prediction.output for prediction in predictions]
        found = self._module.compute(examples, outputs)
        rows = self._by_example(examples, outputs, found, list(self._directions))
        tallies: list[dict[str, float]] = [{} for _ in examples]
        for name, values in rows.items():
            for tally, value in zip(tallies, values, strict=True):
                tally |= {f"{name}:sum": value, f"{name}:examples": 1}
        scores = self._scores(found)
        return PartlyTallied(tallies, {name: scores[name] for name in scores if name not in rows})

    def measures(self) -> Mapping[str, Measure]:
        return self.stored_measures(self.identity())

    @classmethod
    def stored_measures(cls, scoring: Mapping[str, Json]) -> Mapping[str, Measure]:
        def mean(name: str, higher_is_better: bool | None) -> Measure:
            return Measure(
                lambda totals: totals[f"{name}:sum"] / totals[f"{name}:examples"],
                -math.inf,
                math.inf,
                higher_is_better,
                may_be_share=True,
            )

        return {name: mean(name, higher) for name, higher in scoring["higher_is_better"].items()}

    def _scores(self, found: Mapping[str, Any]) -> dict[str, float]:
        return {
            name: fmean(value) if name in self._listed else float(value)
            for name, value in found.items()
            if name in self._listed or isinstance(value, Real)
        }

    def _by_example(
        self,
        examples: Sequence[AnyExample],
        outputs: Sequence[str],
        found: Mapping[str, Any],
        names: Sequence[str],
    ) -> dict[str, list[float]]:
        """Each example's own score, for those of `names` whose mean is the score of the whole."""
        rows = {name: list(map(float, found[name])) for name in names if name in self._listed}
        if others := [name for name in names if name not in rows]:
            # A correlation, for one, has no value for one example.
            with suppress(UserError):
                pairs = zip(examples, outputs, strict=True)
                alone = [self._scores(self._module.compute([e], [output])) for e, output in pairs]
                rows |= {name: [one.get(name, math.nan) for one in alone] for name in others}
        whole = self._scores(found)
        return {
            name: values
            for name, values in rows.items()
            if math.isclose(fmean(values), whole[name], rel_tol=1e-6, abs_tol=1e-9)
        }


def metric_named(text: str) -> type[EvaluateMetric]:
    """Make the metric class for `evaluate:NAME_OR_FOLDER`."""
    written = text[len(PREFIX) :]
    if not written.strip("/ "):
        raise UserError(f"{text!r} names no metric after the colon.")

    class Named(EvaluateMetric):
        target = written
        name = PREFIX + user_path(written).name.removesuffix(".py")

    return Named


def _load(target: str, options: EvaluateOptions, examples: Sequence[AnyExample]) -> "Module":
    """Import evaluate only now, so that stored runs can be compared without it."""
    try:
        from harness_plugins.bridges.evaluate.module import Module
    except ModuleNotFoundError as error:
        raise not_installed(PREFIX + target, error.name, "vernacular-harness[evaluate]") from error
    return Module(target, options.config, options.arguments, examples)


def _trial(examples: Sequence[AnyExample]) -> list[AnyExample]:
    """Some random examples, and one with another gold, in case they all have the same label."""
    some = random.Random(0).sample(list(examples), min(TRIAL_SIZE, len(examples)))
    return [*some, next((e for e in examples if e.references != some[0].references), some[0])]


def _lists(found: Mapping[str, Any], length: int) -> set[str]:
    return {
        name
        for name, value in found.items()
        if isinstance(value, list) and len(value) == length and isinstance(value[0], Real)
    }
