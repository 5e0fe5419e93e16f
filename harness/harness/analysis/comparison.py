"""The verb `compare`: two runs on the same examples."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from harness.analysis.pairing import pair, stored_measures
from harness.analysis.setups import Setup, pairs_among
from harness.analysis.wording import PROMPTING, why_unranked
from harness.records.run import Run
from harness.stats.baseline import of_commonest_label
from harness.stats.intervals import estimate
from harness.stats.verdicts import MIN_GROUPS_FOR_VERDICT, Difference, holm, paired_difference
from harness.store.store import Store
from harness.util.hashing import Json


@dataclass(frozen=True)
class Comparison:
    a: Run
    b: Run
    """Both with the examples, groups and scores of what was compared."""
    metrics: dict[str, Difference]
    """A minus B."""
    among: int = 1
    """The number of comparisons that its p-values are corrected for."""
    constant: dict[str, float] = field(default_factory=dict)
    """The scores of always giving the commonest answer, where they are known."""
    is_tied: bool = False
    """Whether every group adds the same to the headline on both sides."""

    @property
    def headline(self) -> Difference | None:
        return self.metrics.get(self.a.headline)

    @property
    def is_testable(self) -> bool:
        """Whether any difference in the headline could have had a verdict."""
        found = self.headline
        return found is not None and found.p is not None and self.a.groups >= MIN_GROUPS_FOR_VERDICT

    def summary(self, names: tuple[str, str] | None = None) -> str:
        """The verdict on the task's headline, and what a reader must know to weigh it."""
        runs = [self.a, self.b]
        is_one_model = self.a.model == self.b.model
        a, b = names or [run.name_among(runs) if is_one_model else run.model for run in runs]
        if a == b:
            a, b = f"{a} (A)", f"{b} (B)"
        return " ".join([self._verdict(a, b), *self._caveats(a, b)])

    def _caveats(self, a: str, b: str) -> Iterator[str]:
        if self.a.unranked and self.a.unranked == self.b.unranked:
            yield f"Neither is ranked: for each, {why_unranked(self.a.unranked)}."
        else:
            for name, run in ((a, self.a), (b, self.b)):
                if run.unranked:
                    yield f"But {name} is not ranked: {why_unranked(run.unranked)}."
        if self.a.prompting and self.b.prompting and self.a.prompting != self.b.prompting:
            of_a, of_b = PROMPTING[self.a.prompting], PROMPTING[self.b.prompting]
            yield f"{a} was {of_a}, and {b} was {of_b}."

    def _verdict(self, a: str, b: str) -> str:
        headline = self.a.headline
        if (found := self.headline) is None:
            return f"Undecided: {headline} is not defined on these examples."
        if found.verdict != "undecided":
            gap = abs(found.difference)
            amount = f"{gap:.4f}" if gap >= 0.0001 else "less than 0.0001"
            return f"{a} is {found.verdict} than {b} in {headline}, by {amount}."
        if found.p is None:
            return f"Undecided: {headline} cannot be split by example, so it has no test."
        if found.is_clear:
            return f"Undecided: {a} and {b} differ in {headline}, which has no better direction."
        if self.a.groups < MIN_GROUPS_FOR_VERDICT:
            return (
                f"Undecided: a verdict takes at least {MIN_GROUPS_FOR_VERDICT} groups, "
                f"and these runs have {self.a.groups}."
            )
        if self.is_tied:
            return f"Undecided: {a} and {b} have the same {headline} throughout."
        if found.detectable is None:
            return f"Undecided: too few groups tell {a} from {b} in {headline}."
        if 0 in (found.low, found.high):
            several = f" and {self.among} comparisons" if self.among > 1 else ""
            return (
                f"Undecided: {a} differs from {b} by {found.difference:+.4f} in {headline}, which "
                f"could be chance with {self.a.groups} groups{several}."
            )
        return (
            f"Undecided: {a} and {b} are too close to tell in {headline}. "
            f"This data could have shown a difference of about {found.detectable:.4f}."
        )


def compare(
    a: Run | str, b: Run | str, *, shared: bool = False, only: str | None = None
) -> Comparison:
    """The paired difference A minus B. A run is given by itself, its id or its model's name.

    With `shared`, runs that cover different examples are compared on those that both have.
    `only` names the one score to compare, which then is the headline.
    """
    run_a, run_b = stored = Store().find(a, b)
    paired, measures = pair(run_a, run_b, shared=shared), stored_measures(run_a)
    totals = {
        metric: [side.summed_by(paired.groups) for side in sides]
        for metric, sides in paired.tallies.items()
    }

    def as_compared(run: Run, side: int) -> Run:
        changes: dict[str, object] = {"headline": only or run.headline}
        is_whole, groups = run.examples == len(paired.ids), len(set(paired.groups))
        if not is_whole or run.groups != groups:
            scores = (estimate(totals[metric][side], measures[metric]) for metric in measures)
            metrics = {name: some[name] for some in scores for name in some}
            changes["metrics"] = run.metrics | metrics if is_whole else metrics
            changes |= {"examples": len(paired.ids), "groups": groups}
        return run.model_copy(update=changes)

    run_a, run_b = as_compared(run_a, 0), as_compared(run_b, 1)
    wanted = [name for name in run_a.metrics if name in run_b.metrics and only in (None, name)]
    differences: dict[str, Difference] = {}
    for metric, its_measures in measures.items():
        if some := {name: its_measures[name] for name in wanted if name in its_measures}:
            differences |= paired_difference(totals[metric][0], totals[metric][1], some)
    with_unit = {name for some in measures.values() for name in some if some[name].per}
    for name in wanted:
        if name not in differences and name not in with_unit:
            gap = run_a.metrics[name].value - run_b.metrics[name].value
            differences[name] = Difference(gap, None, None, None, "undecided", None)
    # Stored scores of a constant answer hold only for all of a run's examples.
    whole = (run for run in stored if run.examples == len(paired.ids))
    constant = {name: value for run in whole for name, value in run.constant.items()}
    for metric in measures:
        constant |= of_commonest_label(totals[metric][0], measures[metric])
    is_tied = any(
        run_a.headline in measures[metric] and np.array_equal(of_a.rows, of_b.rows)
        for metric, (of_a, of_b) in totals.items()
    )
    constant = {name: constant[name] for name in wanted if name in constant}
    return Comparison(run_a, run_b, differences, constant=constant, is_tied=is_tied)


def corrected(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """With only their headlines, whose p-values and verdicts Holm's method corrects."""
    found = holm([c.headline for c in comparisons if c.headline])
    among, in_turn = sum(difference.p is not None for difference in found), iter(found)
    return [
        replace(c, metrics={c.a.headline: next(in_turn)} if c.headline else {}, among=among)
        for c in comparisons
    ]


def one_change_at_a_time(runs: Iterable[Run]) -> list[list[Comparison]]:
    """For each benchmark with several of `runs`: each against the first that differs in one thing.

    Only the headline is compared, and its p-values are corrected for their number.
    """
    alike: dict[tuple[str, str], dict[str, Run]] = defaultdict(dict)
    for run in runs:
        if run.headline in run.metrics:
            alike[run.benchmark, run.selection][run.id] = run
    return [
        corrected(
            [
                compare(some[a], some[b], only=some[0].headline)
                for a, b in pairs_among(_setups(some), counterparts={})
            ]
        )
        for some in (list(group.values()) for group in alike.values() if len(group) > 1)
    ]


def _setups(runs: Sequence[Run]) -> list[Setup]:
    """With the settings that were swept, which are those in which one model's runs differ."""
    settings = [run.flat_settings for run in runs]
    firsts: dict[str, dict[str, Json]] = {}
    swept: set[str] = set()
    for run, own in zip(runs, settings, strict=True):
        first = firsts.setdefault(run.model, own)
        swept |= {key for key in own if own[key] != first.get(key)}
    return [
        Setup(run.model, run.model, None, {key: own[key] for key in own if key in swept})
        for run, own in zip(runs, settings, strict=True)
    ]
