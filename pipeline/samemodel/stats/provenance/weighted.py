"""The weighted tester: does one known model screen the others off, in predicting the child's token?"""

import numpy as np

from samemodel.stats.provenance.comparison import Comparison
from samemodel.stats.provenance.guard import guarded_pvalue
from samemodel.stats.provenance.verdicts import Verdicts

_STRICT_GUARD = 0.15


def weighted_verdicts(comparison: Comparison) -> Verdicts:
    """A near copy leaves its weights ill-determined on few prompts, so a strict guard has half of alpha."""
    strict = guarded_pvalue(comparison.tally, _STRICT_GUARD)
    fitted = np.array([[blend.pvalue() for blend in draw] for draw in comparison.blends])
    heaviest = [[blend.best for blend in draw] for draw in comparison.blends]
    best = np.where(strict <= fitted, comparison.tally.winner, heaviest)
    return Verdicts(best, np.minimum(2 * np.minimum(strict, fitted), 1))
