"""Selection by NSGA-II. A row holds one prompt's fitness in each objective, and more is better."""

from collections.abc import Sequence

import numpy as np
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.operators.survival.rank_and_crowding import RankAndCrowding
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

Fitnesses = Sequence[Sequence[float]]


def survivors(fitnesses: Fitnesses, count: int, seed: int) -> list[int]:
    """The rows to keep: each objective's best, and then others by rank and crowding distance."""
    losses = -np.array(fitnesses)
    chosen = RankAndCrowding().do(
        Problem(n_obj=losses.shape[1]),
        Population.new(F=losses),
        n_survive=count,
        random_state=np.random.default_rng(seed),
        return_indices=True,
    )
    front = pareto_front(fitnesses)
    best = [front[at] for at in losses[front].argmin(axis=0)]
    return list(dict.fromkeys([*best, *chosen]))[: max(count, len(set(best)))]


def pareto_front(fitnesses: Fitnesses) -> list[int]:
    """The rows that no other beats in one objective without losing in another."""
    front = NonDominatedSorting().do(-np.array(fitnesses), only_non_dominated_front=True)
    return sorted(map(int, front))
