"""How often the intervals cover the truth, and how often equal systems get a verdict.

Run it with: python benchmarks/coverage_of_intervals.py [PART ...]

Accuracy is exact, from the binomial and multinomial distributions. All else is drawn with fixed
seeds. A cell is one kind of data, with one size and one truth.
"""

import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import optimize, special, stats

from harness import Measure, mean_of, ratio
from harness.metrics import Array
from harness.stats import GroupTotals, estimate, paired_difference
from harness.stats.intervals import gap_between
from harness.stats.verdicts import across_seeds
from harness_plugins.bridges.lm_eval.metric import LmEvalMetric
from harness_plugins.metrics.classification import Classification

COVERAGE, FALSE_VERDICTS = 0.93, 0.06
ROWS = (12, 30, 100, 300, 1000)
GROUPS = (6, 12, 18, 50)
TRUTHS = (0.02, 0.2, 0.5, 0.8, 0.98)
FIRST_DRAWS, MORE_DRAWS = 300, 3000

MEAN = mean_of("sum")
MACRO_F1 = Classification.stored_measures({})["macro_f1"]
F1 = Measure(lambda t: ratio(2 * t["shared"], t["gold"] + t["predicted"]))
BITS = Measure(lambda t: t["loss"] / t["bytes"], 0, np.inf, higher_is_better=False)
OF_LM_EVAL = LmEvalMetric.stored_measures(
    {
        "measures": {
            name: {"aggregation": name, "higher_is_better": True, "is_share": False}
            for name in ("f1", "matthews_corrcoef")
        }
    }
)


class World(NamedTuple):
    """Data of one kind. Two systems of given skills share its examples, and some of their luck."""

    measure: Measure
    names: list[str]
    draw: Callable[[np.random.Generator, tuple[int, int], Array], Array]
    """For a number of data sets and of groups: tallies by system, data set, group and name."""
    value: Callable[[float], float]
    """The true score of a skill."""

    def skill_for(self, truth: float) -> float:
        return optimize.brentq(lambda skill: self.value(skill) - truth, -12, 12, xtol=1e-6)

    def samples(self, draws: int, groups: int, *truths: float) -> Iterator[list[GroupTotals]]:
        random = np.random.default_rng([draws, groups, *(round(1000 * t) for t in truths)])
        skills = np.array([self.skill_for(truth) for truth in truths])[:, None, None]
        for _ in range(draws // 50):
            for sides in self.draw(random, (50, groups), skills).swapaxes(0, 1):
                yield [GroupTotals(self.names, rows) for rows in sides]


def luck(random: np.random.Generator, shape: tuple[int, int], systems: int) -> Array:
    """Standard normal, and correlated at 0.8 between the systems."""
    return 0.8**0.5 * random.normal(size=shape) + 0.2**0.5 * random.normal(size=(systems, *shape))


def mean_of_logistic(skill: float, spread: float) -> float:
    points, weights = np.polynomial.hermite_e.hermegauss(40)
    return float(np.average(special.expit(skill + spread * points), weights=weights))


def labelled(weights: list[float], *, rare_are_harder: bool = False) -> World:
    """A wrong answer is one of the other labels, as often as that label occurs."""
    shares, each = np.divide(weights, sum(weights)), np.eye(len(weights))
    ease = np.log(shares * len(shares)) * rare_are_harder
    mistaken = shares * (1 - each) / (1 - shares[:, None])
    names = [f"{side}:{at}" for side in ("gold", "predicted", "right") for at in range(len(each))]

    def draw(random, shape, skills):
        gold = random.choice(len(shares), shape, p=shares)
        wrong = (random.random((*shape, 1)) > mistaken.cumsum(axis=1)[gold]).sum(axis=-1)
        right = special.ndtr(luck(random, shape, len(skills))) < special.expit(skills + ease[gold])
        gold, predicted = np.broadcast_arrays(each[gold], each[np.where(right, gold, wrong)])
        return np.concatenate([gold, predicted, gold * predicted], axis=-1)

    def value(skill):
        right = shares * special.expit(skill + ease)
        return np.mean(2 * right / (shares + right + (shares - right) @ mistaken))

    return World(MACRO_F1, names, draw, value)


def of_lm_eval(name: str, positives: float) -> World:
    """Two labels, which a system gets right equally often."""
    names = [f"{name}:{cell}" for cell in ("hit", "miss", "alarm", "rejection", "weight")]

    def cells(positive, right):
        negative, wrong = 1 - positive, 1 - right
        four = [positive * right, positive * wrong, negative * wrong, negative * right]
        return np.stack([*four, sum(four)], axis=-1).astype(float)

    def draw(random, shape, skills):
        right = special.ndtr(luck(random, shape, len(skills))) < special.expit(skills)
        return cells(random.random(shape) < positives, right)

    def value(skill):
        expected = cells(positives, special.expit(skill))
        return GroupTotals(names, expected[None]).value(OF_LM_EVAL[name])

    return World(OF_LM_EVAL[name], names, draw, value)


def speeches(tokens: int, uneven: float, spread: float) -> World:
    """Sizes are log-normal with the deviation `uneven`, and logits of recall have `spread`."""

    def draw(random, shape, skills):
        gold = np.ceil(random.lognormal(np.log(tokens), uneven, shape)).astype(int)
        recall = special.expit(skills + spread * luck(random, shape, len(skills)))
        shared = random.binomial(gold, recall)
        predicted = shared + random.poisson(gold * (1 - recall))
        return np.stack(np.broadcast_arrays(shared, gold, predicted), axis=-1).astype(float)

    names = ["shared", "gold", "predicted"]
    return World(F1, names, draw, partial(mean_of_logistic, spread=spread))


def continuous(spread: float) -> World:
    def draw(random, shape, skills):
        scores = special.expit(skills + spread * luck(random, shape, len(skills)))
        return np.stack(np.broadcast_arrays(scores, 1.0), axis=-1)

    return World(MEAN, ["sum", "examples"], draw, partial(mean_of_logistic, spread=spread))


def documents() -> World:
    """Their lengths are log-normal, and their bits per byte vary by a tenth."""

    def draw(random, shape, skills):
        size = random.lognormal(8, 0.7, shape)
        loss = size * np.exp(skills + 0.1 * luck(random, shape, len(skills)) - 0.1**2 / 2)
        return np.stack(np.broadcast_arrays(loss, size), axis=-1)

    return World(BITS, ["loss", "bytes"], draw, np.exp)


EMOTIONS, TWO_RARE = [35, 29, 14, 11, 8, 3], [50, 30, 17, 2, 1]
KINDS: dict[str, tuple[Mapping[str, World], tuple[int, ...]]] = {
    "macro F1, balanced": ({f"{k} labels": labelled([1] * k) for k in (2, 3, 40)}, ROWS),
    "macro F1, skewed": (
        {
            "90:10": labelled([9, 1]),
            "90:10, harder": labelled([9, 1], rare_are_harder=True),
            "emotions, harder": labelled(EMOTIONS, rare_are_harder=True),
            "Zipf, 20 labels": labelled([1 / rank for rank in range(1, 21)]),
        },
        ROWS,
    ),
    "macro F1, rare labels": (
        {
            "97:3, harder": labelled([97, 3], rare_are_harder=True),
            "two rare of five": labelled(TWO_RARE),
            "two rare of five, harder": labelled(TWO_RARE, rare_are_harder=True),
        },
        ROWS,
    ),
    "grouped F1": (
        {
            f"{tokens} tokens, sizes {uneven}, logits {spread}": speeches(tokens, uneven, spread)
            for tokens, (uneven, spread) in product((5, 200), [(0.7, 0.5), (1, 1)])
        },
        GROUPS,
    ),
    "continuous means": ({f"logits {spread}": continuous(spread) for spread in (0.2, 1)}, ROWS),
    "F1 and MCC": (
        {
            f"{name}, {share}": of_lm_eval(name, share)
            for name in OF_LM_EVAL
            for share in (0.5, 0.1)
        },
        ROWS,
    ),
    "bits per byte": ({"documents": documents()}, GROUPS),
}


def covered(world: World, groups: int, truth: float, draws: int) -> float:
    samples = world.samples(draws, groups, truth)
    scores = (estimate(totals, {"": world.measure})[""] for [totals] in samples)
    return np.mean([score.low <= truth <= score.high for score in scores])


def gap_covered(world: World, groups: int, truths: tuple[float, float], draws: int) -> float:
    """Without the permutation test, which takes most of the time and can only widen an interval."""
    gaps = (gap_between(a, b, world.measure) for a, b in world.samples(draws, groups, *truths))
    return np.mean([gap.low <= truths[0] - truths[1] <= gap.high for gap in gaps])


def undecided(world: World, groups: int, truth: float, draws: int) -> float:
    """A difference whose interval has zero needs no permutation test to be undecided."""

    def is_undecided(a: GroupTotals, b: GroupTotals) -> bool:
        gap = gap_between(a, b, world.measure)
        return (
            gap.low <= 0 <= gap.high
            or not paired_difference(a, b, {"": world.measure})[""].is_clear
        )

    return np.mean([is_undecided(a, b) for a, b in world.samples(draws, groups, truth, truth)])


def right_or_wrong(*counts: tuple[int, float]) -> GroupTotals:
    times, scores = zip(*counts, strict=True)
    scores = np.repeat(scores, times)
    return GroupTotals(["sum", "examples"], np.column_stack([scores, np.ones(len(scores))]))


def accuracy(rows: int) -> tuple[float, float]:
    """The least coverage of any truth, and the greatest width as a multiple of Wilson's."""
    right = np.arange(rows + 1)
    scores = [estimate(right_or_wrong((x, 1), (rows - x, 0)), {"": MEAN})[""] for x in right]
    low, high = np.array([(score.low, score.high) for score in scores]).T
    # Coverage is least just outside the end of an interval.
    truths = np.concatenate([low - 1e-9, high + 1e-9]).clip(0, 1)[:, None]
    coverage = (stats.binom.pmf(right, rows, truths) * ((low <= truths) & (truths <= high))).sum(1)
    z = stats.norm.ppf(0.975)
    wilson = 2 * z * np.sqrt(right * (rows - right) / rows + z**2 / 4) / (rows + z**2)
    return coverage.min(), ((high - low) / wilson).max()


@cache
def paired(rows: int, wins: int, losses: int) -> tuple[float, float, bool]:
    """On the other rows both are right. The permutation test is here the sign test."""
    a = right_or_wrong((wins, 1), (losses, 0), (rows - wins - losses, 1))
    b = right_or_wrong((wins, 0), (losses, 1), (rows - wins - losses, 1))
    low, high, *_ = gap_between(a, b, MEAN)
    p = 2 * special.bdtr(min(wins, losses), wins + losses, 0.5)
    is_clear = p < 0.05 and low * high > 0
    return (low, high, True) if is_clear else (min(low, 0), max(high, 0), False)


def paired_accuracy(rows: int, win: float, loss: float) -> tuple[float, float]:
    """Coverage and the share of verdicts, where only A is right on `win`, and only B on `loss`."""
    wins, losses = (np.arange(1 + stats.binom.isf(1e-7, rows, q), dtype=int) for q in (win, loss))
    chances = stats.binom.pmf(wins, rows, win)[:, None] * stats.binom.pmf(
        losses, rows - wins[:, None], min(1, loss / (1 - win))
    )
    likely = chances > 1e-7
    low, high, is_clear = np.array([paired(rows, *counts) for counts in np.argwhere(likely)]).T
    return chances[likely] @ ((low <= win - loss) & (win - loss <= high)), chances[
        likely
    ] @ is_clear


def verdicts_across_seeds(seeds: tuple[int, int], luck_of_a_seed: float, draws: int) -> float:
    """For two equal recipes, whose seeds vary by a multiple of the examples' error."""
    random, groups, verdicts = np.random.default_rng(seeds), 12, 0
    unbounded = {"": Measure(MEAN.of, -np.inf, np.inf)}
    for _ in range(draws):
        a, b = (random.normal(0, luck_of_a_seed * (n > 1), n) for n in seeds)
        gaps = a.mean() - b.mean() + random.normal(0, groups**0.5, groups)
        sides = (right_or_wrong(*((1, gap) for gap in side)) for side in (gaps, 0 * gaps))
        verdicts += across_seeds(paired_difference(*sides, unbounded)[""], groups, a, b).is_clear
    return verdicts / draws


def report(name: str, cells: Mapping[object, float], target: float) -> None:
    shares = list(cells.values())
    print(f"{name}: {len(cells)} cells, least {min(shares):.1%}, mean {np.mean(shares):.1%}")
    for cell, share in cells.items():
        if share < target:
            print(f"    below {target:.0%}: {cell} {share:.1%}")


def simulate(share_of: Callable[..., float], truths: tuple[object, ...], target: float) -> None:
    """A cell that is not clearly above the target is drawn afresh, ten times as often."""
    for kind, (worlds, sizes) in KINDS.items():
        cells = {}
        for name, size, truth in product(worlds, sizes, truths):
            share = partial(share_of, worlds[name], size, truth)
            first = share(FIRST_DRAWS)
            cells[name, size, truth] = first if first >= target + 0.01 else share(MORE_DRAWS)
        report(kind, cells, target)


def exact() -> None:
    found = {rows: accuracy(rows) for rows in (*range(12, 101), 150, 200, 300, 500, 1000)}
    report("accuracy", {rows: least for rows, (least, _) in found.items()}, COVERAGE)
    print(f"    at most {max(width for _, width in found.values()):.3f} times Wilson's width")
    chances = (0, 0.001, 0.003, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 0.9)
    cells = {
        (rows, win, loss): paired_accuracy(rows, win, loss)
        for rows, win, loss in product((12, 20, *ROWS[1:]), chances, chances)
        if loss <= win <= 1 - loss and rows * loss <= 30
    }
    report("differences in accuracy", {cell: c for cell, (c, _) in cells.items()}, COVERAGE)
    equal = {cell: 1 - verdicts for cell, (_, verdicts) in cells.items() if cell[1] == cell[2]}
    report("equal accuracy, undecided", equal, 1 - FALSE_VERDICTS)


def seeds() -> None:
    cells = product([(2, 1), (2, 2), (3, 3), (5, 5)], (1, 3, 10))
    found = {cell: 1 - verdicts_across_seeds(*cell, 2000) for cell in cells}
    report("across seeds, undecided", found, 1 - FALSE_VERDICTS)


PARTS = {
    "exact": exact,
    "scores": partial(simulate, covered, TRUTHS, COVERAGE),
    "differences": partial(simulate, gap_covered, ((0.6, 0.5), (0.98, 0.9)), COVERAGE),
    "equal": partial(simulate, undecided, (0.5, 0.9), 1 - FALSE_VERDICTS),
    "seeds": seeds,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        print(f"\n# {part}")
        PARTS[part]()
