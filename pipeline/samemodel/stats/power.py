"""Power curves: how often each test rejects when a share q of the queries is substituted."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from samemodel.stats.hypothesis import Test
from samemodel.stats.intervals import (
    Estimate,
    Floats,
    difference,
    least_correlation,
    power_interval,
    small_pool_factor,
)
from samemodel.stats.pool import Design, Pool
from samemodel.stats.queries import TARGET_POWER
from samemodel.stats.trials import RESAMPLED_POOLS, Trials

_FEWEST_QUERIES = 8
_WIDE_STEP = 0.051  # of q; the default steps are 0.05


@dataclass(frozen=True)
class PowerCurve:
    """One test's power at each q, and the area under it: NaN unless q spans 0 to 1. Intervals are 95%."""

    test: str
    q: Floats
    power: Floats
    ci_low: Floats
    ci_high: Floats
    auc: float
    auc_low: float
    auc_high: float
    luck: Floats  # the AUC on each resampled pool; all tests of one seed get the same pools

    def lead_over(self, other: "PowerCurve") -> Estimate:
        """This AUC minus that of another test on the same pool, less the luck that they share."""
        if math.isnan(self.auc):
            return Estimate(math.nan, math.nan, math.nan)
        first, second = (Estimate(curve.auc, curve.auc_low, curve.auc_high) for curve in (self, other))
        return difference(first, second, least_correlation(self.luck, other.luck))


def power_curves(tests: Mapping[str, Test], pool: Pool, design: Design, seed: int) -> list[PowerCurve]:
    """Run the design's trials. The result for one test and q does not depend on the others listed."""
    return [_power_curve(name, test, pool, design, seed) for name, test in tests.items()]


def with_fewer_queries(
    curve: PowerCurve, test: Test, pool: Pool, design: Design, seed: int
) -> Iterator[tuple[int, PowerCurve]]:
    """Halve n for as long as some q still has the target power. Each n comes with its curve."""
    repeats, n = test.repeats(design), design.n
    while curve.power.max() >= TARGET_POWER and (n := n // 2 // repeats * repeats) >= _FEWEST_QUERIES:
        curve = _power_curve(curve.test, test, pool, replace(design, n=n, rank="exact"), seed)
        yield n, curve


def _power_curve(name: str, test: Test, pool: Pool, design: Design, seed: int) -> PowerCurve:
    q = np.array(design.q, dtype=float)
    trials = Trials(pool, design, seed, test.repeats(design))
    margins, resampled = np.hsplit(np.hstack(list(test.margins(trials))), [design.trials])
    power = (margins > 0).mean(-1)
    prompts = len(pool.reference_scores)
    share = trials.prompts / prompts
    resampled = resampled.reshape(len(q), RESAMPLED_POOLS, -1)
    low, high = power_interval(margins, resampled * small_pool_factor(prompts, share), share)
    luck = np.array([_area(q, curve) for curve in (resampled > 0).mean(-1).T])
    # A lucky pool lifts the whole curve at once, so the bounds' areas bound the area.
    bounds = _area(q, low, np.minimum), _area(q, high, np.maximum)
    return PowerCurve(name, q, power, low, high, _area(q, power), *bounds, luck)


def _area(q: Floats, power: Floats, bound: np.ufunc | None = None) -> float:
    """By trapezoids. In a wide step the curve may lie anywhere between its ends, so a bound takes one."""
    if q.min() > 0 or q.max() < 1:
        return math.nan
    order = np.argsort(q)
    steps, before, after = np.diff(q[order]), power[order][:-1], power[order][1:]
    heights = (before + after) / 2
    return float(steps @ (np.where(steps > _WIDE_STEP, bound(before, after), heights) if bound else heights))
