"""The combined test: RUT on log ranks, and a one-sided test of surprise, each at half of alpha."""

from collections.abc import Iterator

import numpy as np
import scipy
from numpy.typing import NDArray

from samemodel.stats.rut import Ranks, cramer_von_mises, critical_value, served_ranks
from samemodel.stats.trials import Trials

_SPREAD_OF_W = 0.15  # its standard deviation under the null, which puts the two margins on one scale


def surprise_pvalue(ranks: Ranks) -> float:
    """Whether responses rank as more surprising than the references: Fisher's method, exact for any n."""
    return float(scipy.stats.chi2.sf(_fisher(ranks), 2 * len(ranks)))


def combined_margins(trials: Trials) -> Iterator[NDArray[np.float64]]:
    """The larger of the two tests' margins, in standard deviations under the null."""
    pool, n, half = trials.pool, trials.design.n, trials.design.alpha / 2
    if pool.surprise is None:
        raise ValueError("The combined test needs the responses' surprise.")
    w, chi2 = np.sqrt(critical_value(n, half)), scipy.stats.chi2.isf(half, 2 * n)
    for batch in trials.batches():
        by_log_rank = served_ranks(batch, pool.reference_scores, pool.target_scores, "exact")
        by_surprise = served_ranks(batch, *pool.surprise, "exact")
        yield np.maximum(
            (np.sqrt(cramer_von_mises(by_log_rank)) - w) / _SPREAD_OF_W,
            (_fisher(by_surprise) - chi2) / np.sqrt(4 * n),
        )


def _fisher(ranks: Ranks) -> NDArray[np.float64]:
    return -2 * np.log1p(-ranks).sum(-1)
