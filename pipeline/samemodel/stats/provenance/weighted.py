"""The weighted tester: does one known model screen the others off, in predicting the child's token?

A child can show that in three ways, each of which has a third of alpha. The burden is on descent: too few
prompts give a large p-value, as a sibling does.
"""

import numpy as np

from samemodel.stats.provenance.blend import Blend
from samemodel.stats.provenance.comparison import Comparison
from samemodel.stats.provenance.guard import guarded_pvalue
from samemodel.stats.provenance.verdicts import Verdicts

# Of a parent's weight, the most that other models may have. docs/provenance.md says how each was chosen.
NEAREST, OTHER, TOGETHER = 0.15, 0.5, 0.3
_STRICT_GUARD = 0.15


def weighted_verdicts(comparison: Comparison) -> Verdicts:
    tally, blends = comparison.tally, comparison.blends
    one_by_one = np.array([list(map(screens_off_each, draw)) for draw in blends])
    together = np.array([list(map(screens_off_all, draw)) for draw in blends])
    # A badly damaged child looks like the weakest model, with negative weights on the rest that cancel.
    fitted = np.minimum(one_by_one, np.where(tally.remote, 1, together))
    # A near copy leaves its weights ill-determined on few prompts.
    near_copy = guarded_pvalue(tally, _STRICT_GUARD)
    best = np.where(near_copy <= fitted, tally.winner, [[blend.best for blend in draw] for draw in blends])
    return Verdicts(best, np.minimum(3 * np.minimum(near_copy, fitted), 1))


def screens_off_each(blend: Blend) -> float:
    """A distilled child shares the faults of other small models, and none with its parent's relative."""
    contrasts = -np.eye(len(blend.weights))
    contrasts[:, blend.best] = OTHER
    contrasts[blend.nearest, blend.best] = NEAREST
    return blend.pvalue(contrasts)


def screens_off_all(blend: Blend) -> float:
    """Tuning on like data can move a child toward its parent's relative, but away from other models too."""
    return blend.outweighs(np.arange(len(blend.weights)) == blend.best, TOGETHER)
