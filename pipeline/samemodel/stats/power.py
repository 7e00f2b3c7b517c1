"""Power curves: how often each test rejects when a share q of the queries is substituted."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from samemodel.stats.combined import combined_margins
from samemodel.stats.intervals import Floats, power_interval
from samemodel.stats.ks import ks_margins
from samemodel.stats.lr import lr_margins
from samemodel.stats.mmd import mmd_margins
from samemodel.stats.pool import Design, Pool
from samemodel.stats.rut import rut_margins
from samemodel.stats.trials import RESAMPLED_POOLS, Trials


@dataclass(frozen=True)
class RegisteredTest:
    """A test, as the trials run it."""

    # For each batch, the statistic minus its critical value, shaped (q, trials). A positive margin rejects,
    # and its size tells the intervals how close the call was.
    margins: Callable[[Trials], Iterator[Floats]]
    repeats: Callable[[Design], int] = lambda design: 1


TESTS = {
    "rut": RegisteredTest(rut_margins),
    "mmd": RegisteredTest(mmd_margins, repeats=lambda design: design.mmd_samples),
    "ks": RegisteredTest(ks_margins),
    "combined": RegisteredTest(combined_margins),
    "lr": RegisteredTest(lr_margins),
}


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


def power_curves(pool: Pool, design: Design, seed: int) -> list[PowerCurve]:
    """Run the design's trials. The result for one test and q does not depend on the others listed."""
    for test in design.tests:
        if test not in TESTS:
            raise ValueError(f"Unknown test {test!r}. Choose from {', '.join(TESTS)}.")
    return [_power_curve(test, pool, design, seed) for test in design.tests]


def _power_curve(test: str, pool: Pool, design: Design, seed: int) -> PowerCurve:
    q = np.array(design.q, dtype=float)
    trials = Trials(pool, design, seed, TESTS[test].repeats(design))
    margins, resampled = np.hsplit(np.hstack(list(TESTS[test].margins(trials))), [design.trials])
    power = (margins > 0).mean(-1)
    share = trials.prompts / len(pool.reference_scores)
    low, high = power_interval(margins, resampled.reshape(len(q), RESAMPLED_POOLS, -1), share)
    # A lucky pool lifts the whole curve at once, so the bounds' areas bound the area.
    return PowerCurve(test, q, power, low, high, _area(q, power), _area(q, low), _area(q, high))


def _area(q: Floats, power: Floats) -> float:
    if q.min() > 0 or q.max() < 1:
        return math.nan
    order = np.argsort(q)
    return float(np.trapezoid(power[order], q[order]))
