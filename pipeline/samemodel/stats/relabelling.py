"""Permutation tests in the trials."""

import numpy as np
from numpy.typing import NDArray

# A relabelling that ties with the observed statistic must count as a tie, whatever the rounding.
TIE_TOLERANCE = 1e-9


def margins(statistics: NDArray[np.float64], alpha: float) -> NDArray[np.float64]:
    """How far the first statistic lies above the critical value of the relabellings', which follow it."""
    count = statistics.shape[-1]
    rejecting = int((np.arange(1, count + 1) / count <= alpha).sum())  # of the p-values, j / count
    if not rejecting:
        raise ValueError(f"A test cannot reach alpha = {alpha} with {count - 1} permutations. Use more.")
    critical = np.partition(statistics[..., 1:], -rejecting)[..., -rejecting]
    return statistics[..., 0] - critical - TIE_TOLERANCE
