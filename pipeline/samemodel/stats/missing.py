"""The rank test when some queries have no response.

Leaving them out would bias the test, since a filter or a fault may depend on the response. So the p-value is
bounded over every rank that they could have had.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from samemodel.stats.checks import Scores
from samemodel.stats.rut import Ranks, evenly_spread, rank_uniformity_test, uniformity_pvalue


@dataclass(frozen=True)
class BoundedResult:
    """`pvalue` is never below that of the complete data, so it is valid whatever made them incomplete."""

    pvalue: float
    least_pvalue: float  # if the missing responses had been as unlike the reference as they could be
    ranks: Ranks = field(repr=False, compare=False)  # of the responses that there are


def bounded_test(target: Scores, reference: Scores, seed: int) -> BoundedResult:
    """The rank-based uniformity test on target scores (n,), NaN where missing, and references (n, m)."""
    known = ~np.isnan(target)
    # Every prompt draws its tie-break, so a response that arrives later changes no other rank.
    ranks = rank_uniformity_test(np.nan_to_num(target), reference, seed=seed).ranks[known]
    missing = len(target) - len(ranks)
    worst = [np.full(missing, at) for at in np.linspace(0, 1, 11)] + [np.arange(missing) % 2]
    return BoundedResult(
        pvalue=uniformity_pvalue(np.append(ranks, _most_uniform(np.sort(ranks), len(target)))),
        least_pvalue=min(uniformity_pvalue(np.append(ranks, filling)) for filling in worst),
        ranks=ranks,
    )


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
