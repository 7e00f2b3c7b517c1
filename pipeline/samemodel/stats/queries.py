"""How many queries a test needs, from its power at the numbers of queries that were tried.

Power is read on the scale of a z-test's noncentrality λ. For a small difference λ grows as n q², so half the
share takes four times the queries. That rule fills in between the n tried, and extrapolates past the largest.
"""

import math
from collections.abc import Mapping

import numpy as np
import scipy

TARGET_POWER = 0.8
_SURE = 0.999  # Trials cannot tell a power above this from 1.

Curve = Mapping[float, float]  # power by q


def queries_needed(curves: Mapping[int, Curve], q: float, alpha: float) -> float:
    """The n from which power at q stays at the target, given a curve for each n tried.

    It is the smallest n tried if that is enough, and infinite if power never rises above alpha.
    """
    short = max((n for n, curve in curves.items() if curve[q] < TARGET_POWER), default=None)
    if short is None:
        return min(curves)
    if short == max(curves):
        return max(short * (_detectable_share(curves[short], alpha) / q) ** 2, short + 1)
    enough = min(n for n in curves if n > short)
    ends = [_noncentrality(curves[n][q], alpha) for n in (short, enough)]
    return float(np.interp(_noncentrality(TARGET_POWER, alpha), ends, [short, enough]))


def _detectable_share(curve: Curve, alpha: float) -> float:
    """The q at which power reaches the target, from the largest q at which it does not. It may be above 1."""
    short = max(q for q, power in curve.items() if power < TARGET_POWER)
    reached = _noncentrality(curve[short], alpha)
    scaled = short * math.sqrt(_noncentrality(TARGET_POWER, alpha) / reached) if reached else math.inf
    return min([scaled, *(q for q in curve if q > short)])


def _noncentrality(power: float, alpha: float) -> float:
    if power <= alpha:
        return 0.0
    critical = scipy.special.chdtri(1, alpha)
    return float(scipy.special.chndtrinc(critical, 1, 1 - min(power, _SURE)))
