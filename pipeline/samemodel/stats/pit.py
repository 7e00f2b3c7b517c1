"""The two rank tests of an audit's default verdict, with no random tie-break.

A score that ties with some references lies anywhere in an interval of ranks, and is spread evenly over it:
the non-randomized probability integral transform (PIT) of Czado, Gneiting and Held, Biometrics 65, 2009.
Each test is calibrated by permutation: any of a prompt's m + 1 responses could have been the target's.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy
from numpy.random import Generator
from numpy.typing import NDArray

from samemodel.stats.checks import Scores
from samemodel.stats.hypothesis import REPLIES, Bonferroni, FunctionTest
from samemodel.stats.intervals import Floats
from samemodel.stats.observed import Bounds, Observed
from samemodel.stats.permutation import sequential_pvalue

_MAX_CELLS = 32  # of the grid on which distribution functions are compared


def uniformity_pvalue(
    target: Scores, reference: Scores, rng: Generator, missing: NDArray[np.bool_] | None = None
) -> float:
    """Cramér-von Mises: Σ over a grid of u of (Σᵢ Fᵢ(u) - u)², where Fᵢ is uniform on prompt i's interval.

    The `missing` responses take the ranks that make it least, and are permuted as if none tied.
    """
    missing = np.zeros(len(target), bool) if missing is None else missing
    values = np.column_stack([target, reference])
    values[missing] = np.arange(values.shape[1])
    low, high = (end[..., None] for end in _intervals(values))
    grid = np.linspace(0, 1, min(values.shape[1], _MAX_CELLS) + 1)[1:-1]
    gaps = ((grid - low) / (high - low)).clip(0, 1) - grid
    known = gaps[~missing, 0].sum(0) - missing.sum() * grid
    below = scipy.optimize.isotonic_regression(-known).x.clip(0, missing.sum())  # missing ranks under each u
    observed = np.square(known + below).sum()
    # Pinelis's inequality, for a sum of bounded vectors with mean 0.
    bound = 2 * np.exp(-observed / (2 * np.square(gaps).sum(-1).max(1).sum() + 1e-9))
    return sequential_pvalue(observed, _permuted(gaps, lambda sums: np.square(sums).sum(-1), rng), bound)


def surprise_pvalue(target: Scores, reference: Scores, rng: Generator) -> float:
    """Fisher's one-sided statistic, with the mean of -log(1 - r) over each interval in place of a draw."""
    above, not_below = (1 - end for end in _intervals(np.column_stack([target, reference]))[::-1])
    terms = (scipy.special.entr(not_below) - scipy.special.entr(above)) / (not_below - above)
    observed, slopes = terms[:, 0].sum(), np.geomspace(0.01, 10, 16)
    moments = [np.log(np.exp(slope * terms).mean(1)).sum() for slope in slopes]
    bound = np.exp(min(moments - slopes * observed))  # Chernoff's
    return sequential_pvalue(observed, _permuted(terms[..., None], lambda sums: sums[:, 0], rng), bound)


def sum_pvalue(target: Scores, reference: Scores, rng: Generator) -> float:
    """One-sided, on the sum of the scores themselves."""
    terms = np.column_stack([target, reference])
    return sequential_pvalue(target.sum(), _permuted(terms[..., None], lambda sums: sums[:, 0], rng))


@dataclass(frozen=True, kw_only=True)
class _Uniformity(FunctionTest):
    def bounds(self, observed: Observed, seed: int) -> Bounds:
        (reference, target), found = observed.scores[self.score], super().bounds(observed, seed)
        if not observed.missing.any():
            return found
        most = uniformity_pvalue(target, reference, np.random.default_rng(seed), observed.missing)
        return replace(found, pvalue=max(most, found.pvalue))


@dataclass(frozen=True, kw_only=True)
class _Distance(FunctionTest):
    needs = REPLIES


uniformity = _Uniformity("log_rank", function=uniformity_pvalue)
surprise = FunctionTest("surprise", function=surprise_pvalue)
# With one response a prompt, MMD comes down to its distance from the references.
distance = _Distance("distance", function=sum_pvalue)
pit = Bonferroni({"rut": (uniformity, 0.5), "surprise": (surprise, 0.5)})


def _intervals(values: Scores) -> tuple[Floats, Floats]:
    """The ends, on [0, 1], of the ranks that each value shares with its ties in its row."""
    first, last = (scipy.stats.rankdata(values, end, axis=1) for end in ("min", "max"))
    return (first - 1) / values.shape[1], last / values.shape[1]


def _permuted(
    terms: Floats, statistic: Callable[[Floats], Floats], rng: Generator
) -> Callable[[int], Floats]:
    """Draws the statistic of sums that take one of each prompt's terms, shaped (n, m + 1, columns)."""
    n, width, _ = terms.shape

    def draw(count: int) -> Floats:
        chosen = (rng.integers(width, size=(count, n)) + width * np.arange(n)).ravel()
        rows = (np.ones(chosen.size), chosen, n * np.arange(count + 1))
        return statistic(scipy.sparse.csr_array(rows, (count, n * width)) @ terms.reshape(n * width, -1))

    return draw
