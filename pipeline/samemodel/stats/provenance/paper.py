"""The paper's tester: is the most similar model more similar than every other, by z-tests?"""

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from samemodel.stats.provenance.agreement import Tally

SMALL_CELL = 5  # the authors' code turns to Fisher's exact test where a cell is under this


def paper_pvalue(tally: Tally) -> NDArray:
    return holm_pvalue(tally.hits, tally.size)


def holm_pvalue(hits: NDArray, size: int) -> NDArray:
    """The p-value of naming the most similar model along the last axis."""
    ranked = np.sort(hits, -1)
    if hits.shape[-1] == 1:
        return np.ones(hits.shape[:-1])
    # Two-sided p-values pay for the winner having been picked from the same data.
    pvalues = np.sort(compare_hits(ranked[..., -1:], ranked[..., :-1], size), -1)
    # Holm rejects all m hypotheses just when every p(k) <= alpha / (m - k + 1).
    holm = (pvalues * np.arange(pvalues.shape[-1], 0, -1)).max(-1)
    return np.minimum(holm, 1)


def compare_hits(more: ArrayLike, fewer: ArrayLike, size: int) -> NDArray:
    """Two-sided p-value that two models' hits out of `size` differ: a pooled z-test, or Fisher's."""
    more, fewer = np.broadcast_arrays(more, fewer)
    total = more + fewer
    with np.errstate(invalid="ignore"):  # 0 / 0 happens only in small cells, which are replaced below
        pvalues = 2 * scipy.special.ndtr((fewer - more) / np.sqrt(total * (1 - total / (2 * size))))
    small = np.minimum(fewer, size - more) < SMALL_CELL
    tables, which = np.unique(more[small] * (size + 1) + fewer[small], return_inverse=True)
    high, low = np.divmod(tables, size + 1)
    # Both samples have one size, so Fisher's distribution is symmetric and its two tails are equal.
    pvalues[small] = np.minimum(2 * scipy.stats.hypergeom.cdf(low, 2 * size, high + low, size), 1)[which]
    return pvalues
