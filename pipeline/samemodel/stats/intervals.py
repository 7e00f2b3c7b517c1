"""95% intervals for the power on new prompts and responses, not only on the pool at hand.

More trials cannot remove the luck of the pool. Resampling its prompts with replacement shows how large that
luck is, but also inflates the power, so the resampled pools give the interval its width and never its centre.
"""

from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

Floats = NDArray[np.float64]

Z = 1.959964
_SMALL_POOL = 12  # chosen by simulation


@dataclass(frozen=True, order=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


def power_interval(margins: Floats, resampled: Floats, share: float) -> tuple[Floats, Floats]:
    """Bound the power at each q, from margins shaped (q, trials) and (q, resampled pools, trials).

    `share` is the share of the pool's prompts that one trial uses.
    """
    power = (margins > 0).mean(-1)
    spread = np.sqrt(_pool_variance(resampled, share))[:, None]
    pool_low = _shifted_power(margins - Z * spread, spread).min(0)
    pool_high = _shifted_power(margins + Z * spread, spread).max(0)
    trials_low, trials_high = wilson(power, margins.shape[-1])
    low = power - np.hypot(power - pool_low, power - trials_low)
    high = power + np.hypot(pool_high - power, trials_high - power)
    return low.clip(0, 1), high.clip(0, 1)


def _shifted_power(margins: Floats, spread: Floats) -> Floats:
    """The power without and with a new pool's own luck, which draws a power near 0 or 1 towards a half."""
    rejects = (margins > 0).astype(float)
    chances = np.where(spread > 0, scipy.special.ndtr(margins / np.where(spread > 0, spread, 1)), rejects)
    return np.stack([rejects, chances]).mean(-1)


def small_pool_factor(prompts: int, share: float) -> float:
    """By how much resampling may understate a pool's luck.

    A pool that lacks the few most telling prompts shows both too little power and too little spread. That
    error falls with the root of the pool's size, and matters as far as a trial uses the whole pool.
    """
    return (1 + _SMALL_POOL * share / prompts**0.5) ** 0.5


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


def difference(first: Estimate, second: Estimate, correlation: float = -1) -> Estimate:
    """The first minus the second, with its variance recovered from their intervals (Zou and Donner's MOVER).

    A correlation of -1 subtracts the opposite ends, which is valid however the two depend on each other.
    """

    def error(one: float, other: float) -> float:
        return max(one**2 + other**2 - 2 * correlation * one * other, 0) ** 0.5

    value = first.value - second.value
    below = error(first.value - first.low, second.high - second.value)
    above = error(first.high - first.value, second.value - second.low)
    return Estimate(value, value - below, value + above)


def least_correlation(first: Floats, second: Floats) -> float:
    """A lower bound on the correlation of paired values: two standard errors down, on Fisher's scale."""
    if not (np.ptp(first) and np.ptp(second)):
        return 0
    fisher = np.arctanh(np.corrcoef(first, second)[0, 1].clip(-0.999, 0.999))
    return float(np.tanh(fisher - 2 / np.sqrt(len(first) - 3)))


def mean_of_trials(values: Floats, share: float) -> Estimate:
    """The mean of values between -1 and 1, from trials that each draw a `share` of one pool's prompts.

    By Hoeffding's bound, the pool's variance is at most share / (1 - share) of that between its trials.
    Trials that draw the whole pool cannot show its luck.
    """
    mean = float(values.mean())
    if share >= 1 or len(values) < 2:
        return Estimate(mean, -1, 1)
    error = float(Z * values.std(ddof=1) * np.sqrt(share / (1 - share) + 1 / len(values)))
    return Estimate(mean, max(mean - error, -1), min(mean + error, 1))
