"""The check of the `honest` variant: the whole chain must find no difference where there is none."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from samemodel.stats.checks import as_paired_scores
from samemodel.stats.rut import rank_uniformity_test

# The check fails below this p-value. A run makes one check for each model and prompt set: with ten of them,
# a level of 0.05 would fail 40% of sound runs, and this one fails 1%.
LEVEL = 0.001


@dataclass(frozen=True)
class Calibration:
    """One rank-based uniformity test on all the independent ranks of a pool."""

    ranks: int
    references_per_rank: int
    statistic: float
    pvalue: float


def calibration(reference_scores: ArrayLike, target_scores: ArrayLike, seed: int) -> Calibration:
    """Test target scores (P, R) against reference scores (P, M).

    Ranks that shared references would be correlated, so each response gets its own share of its prompt's.
    """
    target, reference = as_paired_scores(target_scores, reference_scores, target_ndim=2)
    rng = np.random.default_rng(seed)
    responses = min(target.shape[1], reference.shape[1])
    share = reference.shape[1] // responses
    target = rng.permuted(target, axis=1)[:, :responses].ravel()
    reference = rng.permuted(reference, axis=1)[:, : responses * share].reshape(-1, share)
    result = rank_uniformity_test(target, reference, seed=rng)
    return Calibration(len(target), share, result.statistic, result.pvalue)
