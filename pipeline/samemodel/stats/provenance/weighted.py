"""The weighted tester: does one known model screen the others off, in predicting the child's token?

A child can show that in three ways, which share alpha. The burden is on descent: too few prompts give
a large p-value, as a sibling does.
"""

import numpy as np
from numpy.typing import NDArray

from samemodel.stats.provenance.blend import Blend
from samemodel.stats.provenance.comparison import Comparison
from samemodel.stats.provenance.guard import guarded_pvalue
from samemodel.stats.provenance.verdicts import Verdicts

# Of a parent's weight, the most that other models may have.
# docs/provenance-evidence.md says how each was chosen.
NEAREST, OTHER, WITH_GUARD = 0.15, 0.5, 0.3
_STRICT_GUARD = 0.15


def weighted_verdicts(comparison: Comparison) -> Verdicts:
    tally, blends = comparison.tally, comparison.blends
    heaviest = np.array([[blend.best for blend in draw] for draw in blends])

    def screened(nearest: float, other: float) -> NDArray:
        return np.array([[screening_pvalue(blend, nearest, other) for blend in draw] for draw in blends])

    # A distilled child shares the faults of other small models, and none with its parent's relative.
    by_blend = screened(NEAREST, OTHER)
    # Further training moves a child a little toward every model, that relative too. The guard must then
    # agree, and it is blind where the child is far from them all.
    guard = np.where((heaviest == tally.winner) & ~tally.remote, guarded_pvalue(tally), 1)
    by_both = np.maximum(guard, screened(WITH_GUARD, WITH_GUARD))
    # A near copy leaves its blend ill-determined on few prompts.
    by_guard = guarded_pvalue(tally, _STRICT_GUARD)
    # Prompts are scarcest for that way, so it has half of alpha, and each other a quarter.
    pvalue = np.minimum.reduce([4 * by_blend, 4 * by_both, 2 * by_guard])
    return Verdicts(np.where(2 * by_guard == pvalue, tally.winner, heaviest), np.minimum(pvalue, 1))


def screening_pvalue(blend: Blend, nearest: float, other: float) -> float:
    """That the best weight is over 0, and its nearest relative's and every other's under their limits."""
    contrasts = -np.eye(len(blend.weights))
    contrasts[:, blend.best] = other
    contrasts[blend.nearest, blend.best] = nearest
    return blend.pvalue(contrasts)
