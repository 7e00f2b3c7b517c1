"""95% intervals for the power on new prompts and responses, not only on the pool at hand.

More trials cannot remove the luck of the pool. Resampling its prompts with replacement shows how large that
luck is, but also inflates the power, so the resampled pools give the interval its width and never its centre.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

Z = 1.959964


def power_interval(margins: Floats, resampled: Floats, share: float) -> tuple[Floats, Floats]:
    """Bound the power at each q, from margins shaped (q, trials) and (q, resampled pools, trials).

    `share` is the share of the pool's prompts that one trial uses.
    """
    power = (margins > 0).mean(-1)
    shift = Z * np.sqrt(_pool_variance(resampled, share))[:, None]
    pool_low, pool_high = (margins > shift).mean(-1), (margins > -shift).mean(-1)
    trials_low, trials_high = wilson(power, margins.shape[-1])
    low = power - np.hypot(power - pool_low, power - trials_low)
    high = power + np.hypot(pool_high - power, trials_high - power)
    return low.clip(0, 1), high.clip(0, 1)


def _pool_variance(resampled: Floats, share: float) -> Floats:
    """The variance, from pool to pool, of the mean margin."""
    _, pools, trials = resampled.shape
    within = resampled.var(-1, ddof=1).mean(-1)
    # Taken at two standard errors above its estimate: the estimate itself covers too seldom.
    between = resampled.mean(-1).var(-1, ddof=1) * (1 + 2 * np.sqrt(2 / (pools - 1)))
    # Hoeffding's bound for U-statistics: the pool explains at most `share` of a margin's total variance.
    limit = within * share / (1 - share) if share < 1 else np.inf
    return np.clip(between - within / trials, 0, limit)


def wilson(power: Floats, trials: int) -> tuple[Floats, Floats]:
    centre = power + Z**2 / (2 * trials)
    half = Z * np.sqrt(power * (1 - power) / trials + (Z / (2 * trials)) ** 2)
    return (centre - half) / (1 + Z**2 / trials), (centre + half) / (1 + Z**2 / trials)
