"""The guard against siblings: does the winner stand between the child and every other known model?

A descendant has what it shares with a third model, a witness, by way of its parent. So where just two of
the three agree, the parent is seldom the odd one out. A sibling learnt from the data for itself, and often
sides with the witness against the winner: among three equals, each is odd a third of the time.
"""

import numpy as np
import scipy
from numpy.typing import NDArray

from samemodel.stats.provenance.agreement import Tally
from samemodel.stats.provenance.paper import paper_pvalue

ODD_LIMIT = 0.26  # tuned on the GPT-2 family alone; see docs/provenance-evidence.md


def guarded_pvalue(tally: Tally, limit: float = ODD_LIMIT) -> NDArray:
    """Both must reject, so the guard can withhold a name but never add one."""
    return np.maximum(paper_pvalue(tally), guard_pvalue(tally, limit))


def guard_pvalue(tally: Tally, limit: float = ODD_LIMIT) -> NDArray:
    """The exact p-value that, with every witness, the winner is the odd one in a share under `limit`.

    The burden is on descent: too few prompts give a large p-value, as a sibling does.
    """
    return tally.max_over_others(scipy.special.bdtr(tally.other_only, _discordant(tally), limit))


def odd_share(tally: Tally) -> NDArray:
    """The share of discordant prompts on which the winner is odd, with the least favourable witness."""
    return tally.max_over_others(tally.other_only / np.maximum(_discordant(tally), 1))


def _discordant(tally: Tally) -> NDArray:
    return tally.other_only + tally.winner_only + tally.without_child
