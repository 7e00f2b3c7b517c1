"""Permutation tests. Along an array's last axis, the observed statistic comes before the permuted ones."""

from collections.abc import Callable

import numpy as np

from samemodel.stats.intervals import Floats

# A permutation that ties with the observed statistic must count as a tie, whatever the rounding.
_TIE_TOLERANCE = 1e-9
MOST, _ENOUGH, _AT_ONCE = 9999, 200, 303  # permutations: in all, as extreme as the sample, and in a batch


def pvalues(statistics: Floats) -> Floats:
    """The share of the statistics, the observed one included, that are at least as large as it."""
    return np.mean(statistics >= statistics[..., :1] - _TIE_TOLERANCE, axis=-1)


def margins(statistics: Floats, alpha: float) -> Floats:
    """How far the observed statistic lies above the critical value of the permuted ones."""
    count = statistics.shape[-1]
    rejecting = int((np.arange(1, count + 1) / count <= alpha).sum())  # of the p-values, j / count
    if not rejecting:
        raise ValueError(f"A test cannot reach alpha = {alpha} with {count - 1} permutations. Use more.")
    critical = np.partition(statistics[..., 1:], -rejecting)[..., -rejecting]
    return statistics[..., 0] - critical - _TIE_TOLERANCE


def sequential_pvalue(
    observed: float, draw: Callable[[int], Floats], bound: float = 1, most: int = MOST
) -> float:
    """Permute until enough statistics reach the observed one (Besag and Clifford, Biometrika 78, 1991).

    `bound` is an upper bound on the exact p-value. It takes over where permutations could show no less.
    """
    if bound < 1 / (most + 1):
        return float(bound)
    reached = np.zeros(0, int)
    for done in range(0, most, _AT_ONCE):
        drawn = draw(min(_AT_ONCE, most - done))
        reached = np.append(reached, done + 1 + np.flatnonzero(drawn >= observed - _TIE_TOLERANCE))
        if len(reached) >= _ENOUGH:
            return _ENOUGH / int(reached[_ENOUGH - 1])
    return (1 + len(reached)) / (most + 1)
