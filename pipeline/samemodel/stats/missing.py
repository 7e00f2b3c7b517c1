"""The tests when some queries have no response.

Leaving them out would bias a test, since a filter or a fault may depend on the response. So the p-value is
bounded over every score that they could have had.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samemodel.stats.checks import Scores
from samemodel.stats.combined import surprise_pvalue
from samemodel.stats.lr import lr_pvalue
from samemodel.stats.pool import Ratios
from samemodel.stats.rut import Ranks, evenly_spread, rank_uniformity_test, uniformity_pvalue

LR_PERMUTATIONS = 9999


@dataclass(frozen=True)
class Bounds:
    """`pvalue` is never below that of the complete data, whatever is missing; but see `lr_bounds`."""

    pvalue: float
    least: float  # if the missing responses had been as unlike the reference as they could be


def known_ranks(target: Scores, reference: Scores, seed: int) -> Ranks:
    """The ranks of target scores (n,), which are NaN where missing, among references (n, m)."""
    # Every prompt draws its tie-break, so a response that arrives later changes no other rank.
    return rank_uniformity_test(np.nan_to_num(target), reference, seed=seed).ranks[~np.isnan(target)]


def rut_bounds(target: Scores, reference: Scores, seed: int) -> Bounds:
    ranks = known_ranks(target, reference, seed)
    missing = len(target) - len(ranks)
    worst = [np.full(missing, at) for at in np.linspace(0, 1, 11)] + [np.arange(missing) % 2]
    return Bounds(
        pvalue=uniformity_pvalue(np.append(ranks, _most_uniform(np.sort(ranks), len(target)))),
        least=min(uniformity_pvalue(np.append(ranks, filling)) for filling in worst),
    )


def surprise_bounds(target: Scores, reference: Scores, seed: int) -> Bounds:
    """The p-value falls as any rank rises, so the missing ones go below every reference, and then above."""
    fillings = (
        np.where(np.isnan(target), far, target) for far in (reference.min(1) - 1, reference.max(1) + 1)
    )
    return Bounds(*(surprise_pvalue(known_ranks(filled, reference, seed)) for filled in fillings))


def lr_bounds(ratios: Ratios, missing: NDArray[np.bool_], seed: int) -> Bounds:
    """A missing response is impossible under every suspect, and then as telling as the suspect's own.

    The first bounds the p-value for each suspect and q apart. Their maximum can fall a little below it.
    """

    def pvalue(filling: Scores | float) -> float:
        filled = np.where(missing[:, None], filling, ratios.target[:, 0])
        return lr_pvalue(filled, ratios.nulls, LR_PERMUTATIONS, np.random.default_rng(seed))

    most = pvalue(-np.inf)
    return Bounds(most, pvalue(ratios.own.max(1)) if missing.any() else most)


def _most_uniform(ranks: Ranks, n: int) -> Ranks:
    """The missing ranks that make w² least.

    w² sums the squared distances from the sorted ranks to n evenly spread places. The known ranks take, in
    order, the places that cost least, and each missing one lies exactly on a place that is left.
    """
    places, gaps = evenly_spread(n), n - len(ranks) + 1
    # costs[i][j]: the least cost of the ranks up to i, when j places before rank i's are left free.
    costs: list[NDArray[np.float64]] = []
    best = np.zeros(gaps)
    for i, rank in enumerate(ranks):
        costs.append(best + (places[i : i + gaps] - rank) ** 2)
        best = np.minimum.accumulate(costs[-1])
    taken, free = [], gaps - 1
    for i in reversed(range(len(ranks))):
        free = int(costs[i][: free + 1].argmin())
        taken.append(i + free)
    return np.delete(places, taken)
