"""The function behind `harness compare`: two runs on the same examples."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from harness.analysis.comparability import comparable_sets
from harness.analysis.pairing import pair, stored_measures
from harness.analysis.run_info import RunInfo
from harness.analysis.sweeps import Arm, pairs_among
from harness.analysis.wording import PROMPTING, sample_size, why_unranked
from harness.options import OPERATIONAL
from harness.records.labels import contrasts, labels
from harness.records.run import Run
from harness.records.setup import Aspect, Setup, differences
from harness.stats.baseline import of_commonest_label
from harness.stats.intervals import estimate
from harness.stats.verdicts import (
    MIN_GROUPS_FOR_VERDICT,
    Difference,
    are_tied,
    holm,
    paired_difference,
)
from harness.store.store import Store


@dataclass(frozen=True)
class Comparison:
    """Two runs on the same examples, with the paired difference in each score."""

    a: Run
    b: Run
    """Both have the examples, groups and scores of what was compared."""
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
        """The difference in the task's headline score, if that is defined on these examples."""
        return self.metrics.get(self.a.headline)

    @property
    def is_testable(self) -> bool:
        """Whether any difference in the headline could have had a verdict."""
        found = self.headline
        return found is not None and found.p is not None and self.a.groups >= MIN_GROUPS_FOR_VERDICT

    def summary(self, names: tuple[str, str] | None = None) -> str:
        """Return the verdict on the task's headline, and what a reader must know to weigh it.

        Unless the caller has `names` for the runs, it also says where their setups differ.
        """
        a, b = names or self._names()
        if a == b:
            a, b = f"{a} (A)", f"{b} (B)"
        others = [] if names or self.a.model == self.b.model else self._unequal_treatment()
        also = [f"They also differ in {'; '.join(others)}."] if others else []
        return " ".join([self._verdict(a, b), *self._caveats(a, b), *also])

    @property
    def differences(self) -> list[tuple[str, str, str]]:
        """Each aspect in which the two setups differ, with A's value and B's."""
        a, b = Setup.of(self.a), Setup.of(self.b)
        return [(aspect.name, a.facts[aspect], b.facts[aspect]) for aspect in differences(a, b)]

    @cached_property
    def _setups(self) -> tuple[Setup, Setup]:
        return RunInfo(self.a, {}).starting_setup, RunInfo(self.b, {}).starting_setup

    def _names(self) -> Sequence[str]:
        is_one_model = self.a.model == self.b.model
        return labels_of([self.a, self.b]) if is_one_model else (self.a.model, self.b.model)

    def _unequal_treatment(self) -> list[str]:
        def is_told(aspect: Aspect) -> bool:
            # Chat and plain prompting have a sentence of their own.
            return aspect.kind != "circumstance" and aspect.name != "model.chat"

        return contrasts(*self._setups, list(filter(is_told, differences(*self._setups))))

    def _caveats(self, a: str, b: str) -> Iterator[str]:
        if self.a.unranked and self.a.unranked == self.b.unranked:
            yield f"Neither run is ranked: {why_unranked(self.a.unranked, of_both=True)}."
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
        size = sample_size(self.a)
        if self.a.groups < MIN_GROUPS_FOR_VERDICT:
            unit = "groups" if self.a.groups < self.a.examples else "examples"
            return (
                f"Undecided: a verdict takes at least {MIN_GROUPS_FOR_VERDICT} {unit}, "
                f"and these runs have {size}."
            )
        if self.is_tied:
            return f"Undecided: {a} and {b} have the same {headline} throughout."
        if found.detectable is None:
            return f"Undecided: {size} are too few to tell {a} from {b} in {headline}."
        several = f" and {self.among} comparisons" if self.among > 1 else ""
        chance = (
            f"Undecided: {a} differs from {b} by {found.difference:+.4f} in {headline}, "
            f"which could be chance with {size}{several}."
        )
        if 0 in (found.low, found.high):
            return chance
        return (
            f"{chance} A true difference below about {found.detectable:.2g} "
            "needs more data to be found reliably."
        )


def compare(
    a: Run | str, b: Run | str, *, shared: bool = False, only: str | None = None
) -> Comparison:
    """Return the paired difference A minus B, with its interval and verdict, for each score.

    A run is given by itself, its id or its model's name. With `shared`, runs that cover different
    examples, or whose data has gained or lost rows, are compared on the examples that are the same
    in both. `only` names the one score to compare, which then is the headline.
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
    found: dict[str, Difference] = {}
    for metric, its_measures in measures.items():
        if some := {name: its_measures[name] for name in wanted if name in its_measures}:
            found |= paired_difference(totals[metric][0], totals[metric][1], some)
    with_unit = {name for some in measures.values() for name in some if some[name].per}
    for name in wanted:
        if name not in found and name not in with_unit:
            gap = run_a.metrics[name].value - run_b.metrics[name].value
            found[name] = Difference(gap, None, None, None, "undecided", None)
    # Stored scores of a constant answer hold only for all of a run's examples.
    whole = (run for run in stored if run.examples == len(paired.ids))
    constant = {name: value for run in whole for name, value in run.constant.items()}
    for metric in measures:
        constant |= of_commonest_label(totals[metric][0], measures[metric])
    is_tied = any(
        are_tied(of_a, of_b, measure)
        for metric, (of_a, of_b) in totals.items()
        if (measure := measures[metric].get(run_a.headline))
    )
    constant = {name: constant[name] for name in wanted if name in constant}
    return Comparison(run_a, run_b, found, constant=constant, is_tied=is_tied)


def corrected(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Return the comparisons with only their headlines, corrected by Holm's method."""
    found = holm([c.headline for c in comparisons if c.headline])
    among, in_turn = sum(difference.p is not None for difference in found), iter(found)
    return [
        replace(c, metrics={c.a.headline: next(in_turn)} if c.headline else {}, among=among)
        for c in comparisons
    ]


def one_change_at_a_time(runs: Iterable[Run]) -> list[list[Comparison]]:
    """Compare the runs of a sweep, each with the first run that differs from it in one thing.

    This returns a list for each benchmark. Only the headline is compared, and its p-values are
    corrected for their number.
    """
    return [
        corrected(
            [
                compare(some[a], some[b], only=some[0].headline)
                for a, b in pairs_among(_arms(some), counterparts={})
            ]
        )
        for some in comparable_sets(run for run in runs if run.headline in run.metrics)
        if len(some) > 1
    ]


def labels_of(runs: Sequence[Run]) -> list[str]:
    """Return a name for each run: its model's, and what tells its setup from the others'."""
    return labels([RunInfo(run, {}).setup_for_labels for run in runs])


def _arms(runs: Sequence[Run]) -> list[Arm]:
    """The runs with only the swept settings, which are those in which one model's runs differ."""
    setups = list(map(Setup.of, runs))
    of_model: dict[str, list[Setup]] = defaultdict(list)
    for setup in setups:
        of_model[setup.name].append(setup)
    varying = (aspect for some in of_model.values() for aspect in differences(*some))
    swept = {a.name for a in varying if a.kind == "setting" or a.name in OPERATIONAL}
    return [Arm(setup.only(swept), setup.name) for setup in setups]
