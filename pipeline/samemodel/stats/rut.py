"""The rank-based uniformity test."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import scipy  # loads scipy.stats on first use, which keeps this package quick to import
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from samemodel.stats.checks import Scores, as_paired_scores
from samemodel.stats.pool import RankFormula
from samemodel.stats.trials import Batch, Trials

Ranks = NDArray[np.float64]


@dataclass(frozen=True)
class RankUniformityResult:
    """The Cramér-von Mises statistic, its p-value, and each prompt's rank on [0, 1]."""

    statistic: float
    pvalue: float
    ranks: Ranks = field(repr=False, compare=False)


def rank_uniformity_test(
    target: ArrayLike,
    reference: ArrayLike,
    *,
    rank: RankFormula = "exact",
    seed: int | Generator | None = None,
) -> RankUniformityResult:
    """Test whether a target's responses come from the reference model.

    Parameters
    ----------
    target : array_like, shape (n,)
        The score of one target response to each of n prompts.
    reference : array_like, shape (n, m)
        The scores of m reference responses to the same prompts.
    rank : {"exact", "paper"}
        The rank formula. "paper" raises too many false alarms once n outgrows m.
    seed : int or numpy.random.Generator, optional
        Seeds the breaking of ties. The same seed gives the same p-value.

    Returns
    -------
    RankUniformityResult
        With `statistic`, `pvalue` and `ranks`.

    Notes
    -----
    With `less` and `ties` counted among a prompt's references, and U uniform on [0, 1]::

        exact:  r = (less + U (ties + 1)) / (m + 1)
        paper:  r = (less + U ties) / m

    If the models are the same, the exact rank is uniform. The statistic is::

        w² = 1 / (12 n) + Σ ((2 i - 1) / (2 n) - r₍ᵢ₎)²

    and the p-value is that of `scipy.stats.cramervonmises`, an approximation: read any value under 1e-6 as
    "under 1e-6".

    References
    ----------
    Zhu et al., "Auditing Black-Box LLM APIs with a Rank-Based Uniformity Test", arXiv:2506.06975.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> reference = rng.normal(size=(100, 20))
    >>> rank_uniformity_test(rng.normal(size=100), reference, seed=0).pvalue < 0.05
    False
    >>> rank_uniformity_test(rng.normal(0.5, size=100), reference, seed=0).pvalue < 0.05
    True
    """
    target, reference = as_paired_scores(target, reference, target_ndim=1)
    if len(target) < 2:
        raise ValueError("The test needs at least 2 prompts.")
    ranks = randomized_ranks(target, reference, rank, np.random.default_rng(seed))
    return RankUniformityResult(float(cramer_von_mises(ranks)), uniformity_pvalue(ranks), ranks)


def randomized_ranks(target: Scores, reference: Scores, formula: RankFormula, rng: Generator) -> Ranks:
    """Place each target score among its m references, on [0, 1]."""
    less = (reference < target[..., None]).sum(-1)
    ties = (reference == target[..., None]).sum(-1)
    m = reference.shape[-1]
    match formula:
        case "exact":
            # Counting the target among its own ties makes the rank exactly uniform for any m.
            return (less + rng.random(less.shape) * (ties + 1)) / (m + 1)
        case "paper":
            return (less + rng.random(less.shape) * ties) / m
    raise ValueError(f"Unknown rank formula {formula!r}. Choose from exact, paper.")


def rut_margins(trials: Trials) -> Iterator[NDArray[np.float64]]:
    """How far each trial's w lies above its critical value. Unlike w², w grows in step with the effect."""
    design = trials.design
    critical = critical_value(design.n, design.alpha)
    for batch in trials.batches():
        ranks = served_ranks(batch, trials.pool.reference_scores, trials.pool.target_scores, design.rank)
        yield np.sqrt(cramer_von_mises(ranks)) - np.sqrt(critical)


def served_ranks(batch: Batch, reference: Scores, target: Scores, formula: RankFormula) -> Ranks:
    """The ranks of the responses that a batch of trials is served from a pool: (q, trials, n)."""
    references, honest, substitutes = batch.take(reference, target)
    return np.where(
        batch.substituted[..., 0],
        randomized_ranks(substitutes[..., 0], references, formula, batch.rng),
        randomized_ranks(honest[..., 0], references, formula, batch.rng),
    )


def cramer_von_mises(ranks: Ranks) -> NDArray[np.float64]:
    n = ranks.shape[-1]
    return 1 / (12 * n) + ((evenly_spread(n) - np.sort(ranks)) ** 2).sum(-1)


def uniformity_pvalue(ranks: Ranks) -> float:
    # scipy's series overflows to NaN once w² is in the thousands, and NaN would read as "no evidence".
    with np.errstate(invalid="ignore", over="ignore"):
        return float(np.nan_to_num(scipy.stats.cramervonmises(ranks, "uniform").pvalue, nan=0.0))


def evenly_spread(n: int) -> Ranks:
    return (2 * np.arange(1, n + 1) - 1) / (2 * n)


def critical_value(n: int, alpha: float) -> float:
    """The w² at which scipy's p-value is alpha."""
    # scipy has no inverse. Squeezing even ranks towards 0 takes w² through its whole range.
    even = evenly_spread(n)
    squeeze = scipy.optimize.brentq(lambda squeeze: uniformity_pvalue(squeeze * even) - alpha, 0, 1)
    return float(cramer_von_mises(squeeze * even))
