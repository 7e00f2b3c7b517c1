"""The Kolmogorov-Smirnov baseline: n target scores against the n m reference scores, pooled over prompts."""

from bisect import bisect_left
from collections.abc import Iterator

import numpy as np
import scipy
from numpy.typing import NDArray

from samemodel.stats.trials import Trials


def ks_margins(trials: Trials) -> Iterator[NDArray[np.float64]]:
    """How far each trial's D lies above its critical value, in steps of 1 / (n m)."""
    n, m = trials.design.n, trials.design.m
    critical = _least_significant_gap(n, m, trials.design.alpha) - 0.5
    for batch in trials.batches():
        references, honest, substitutes = batch.take(trials.pool.reference_scores, trials.pool.target_scores)
        pooled = np.sort(references.reshape(-1, n * m))
        candidates = np.concatenate([honest, substitutes], axis=-1)
        # The gap between the two distribution functions peaks just before a target score, or at one.
        gaps = []
        for side, targets_passed in ("left", np.arange(n)), ("right", np.arange(1, n + 1)):
            passed = np.array([row.searchsorted(x, side) for row, x in zip(pooled, candidates, strict=True)])
            served = np.where(batch.substituted[..., 0], passed[..., 1], passed[..., 0])
            gaps.append(np.sort(served) - m * targets_passed)
        yield np.maximum(gaps[0].max(-1), -gaps[1].min(-1)) - critical


def _least_significant_gap(n: int, m: int, alpha: float) -> int:
    """The least n m D at which `scipy.stats.ks_2samp`, whose p-value depends on D alone, rejects."""

    def rejects(gap: int) -> bool:
        lagging_by_gap = m * np.arange(n) + gap - 0.5
        return scipy.stats.ks_2samp(lagging_by_gap, np.arange(n * m)).pvalue <= alpha

    return bisect_left(range(n * m + 1), True, lo=(m + 1) // 2, key=rejects)
