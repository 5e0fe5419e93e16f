"""For each judge, the mean probability of the emotion that was asked for."""

from collections.abc import Sequence

import harness
from harness import Measure, Metric, Prediction, UserError, mean_of
from harness.data import AnyExample
from harness.util import Json
from harness_tasks.benchmarks.emotion import shortcuts
from harness_tasks.benchmarks.emotion.judges import Judge, open_judge

OWN_NAMES = ("mean", "usable", "examples")


class AffectOptions(harness.Options):
    judges: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)
    sample: bool = False
    """Fit the classifiers on the built-in samples, which need no download."""


class Affect(Metric):
    Options = AffectOptions
    options: AffectOptions
    for_task_files = False
    libraries = ("scikit-learn",)

    def __init__(self, options: AffectOptions) -> None:
        super().__init__(options)
        self._judges: dict[str, Judge] = {}

    def prepare(self, examples: Sequence[AnyExample]) -> None:
        chosen = self.options.judges
        if not chosen or chosen.keys() & OWN_NAMES:
            raise UserError(f"Name at least one judge, and none of {', '.join(OWN_NAMES)}.")
        self._judges = {
            n: open_judge(judge, sample=self.options.sample) for n, judge in chosen.items()
        }
        self.calls_per_example = sum(judge.calls_per_text for judge in self._judges.values())

    def identity(self) -> dict[str, Json]:
        return {"classifiers": {name: judge.identity for name, judge in self._judges.items()}}

    def tally(
        self, examples: Sequence[AnyExample], predictions: Sequence[Prediction[str]]
    ) -> list[dict[str, float]]:
        tallies = [{"examples": 1.0} for _ in examples]
        usable = [
            (tally, prediction.output, example.gold)
            for tally, example, prediction in zip(tallies, examples, predictions, strict=True)
            if prediction.output.strip()
            and not prediction.counts.get("echoed")
            and not shortcuts.only_names(prediction.output, example.input["topic"])
        ]
        if usable:
            its_tallies, texts, emotions = zip(*usable, strict=True)
            for name, judge in self._judges.items():
                for tally, found in zip(
                    its_tallies, judge.probabilities(texts, emotions), strict=True
                ):
                    mean = tally.get("mean", 0) + found / len(self._judges)
                    tally |= {name: found, "mean": mean, "usable": 1}
        return tallies

    def measures(self) -> dict[str, Measure]:
        return {name: mean_of(name) for name in ("mean", *self.options.judges, "usable")}
