"""Verdicts against the truth: counts, precision and recall."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import optimize, special

from samemodel.stats.intervals import Estimate
from samemodel.stats.provenance.tokens import Indices
from samemodel.stats.provenance.verdicts import NO_PARENT

UNLISTED = -2  # the truth for a child whose parent is not among the known models


@dataclass(frozen=True)
class Counts:
    """Outcomes in each draw of prompts."""

    tp: NDArray
    fp: NDArray
    fn: NDArray
    tn: NDArray


def count_verdicts(named: Indices, truth: Indices) -> Counts:
    """Count (draws, children) verdicts as the authors' code does: a wrong parent is not also a miss."""
    found, derived = named != NO_PARENT, truth != NO_PARENT
    return Counts(
        tp=(found & (named == truth)).sum(-1),
        fp=(found & (named != truth)).sum(-1),
        fn=(~found & derived).sum(-1),
        tn=(~found & ~derived).sum(-1),
    )


def count_pairs(named: Indices, truth: Indices, parents: int, rng: Generator) -> Counts:
    """Count Algorithm 2's verdicts on each true pair, and on one random false pair for the same child.

    With every other model as a control, Algorithm 2 accepts a suspect just when Algorithm 1 names it.
    The candidates are the first `parents` of the known models.
    """
    named, truth = named[:, truth >= 0], truth[truth >= 0]
    false = (truth + rng.integers(1, parents, named.shape)) % parents
    right, wrong = (named == truth).sum(-1), (named == false).sum(-1)
    return Counts(tp=right, fp=wrong, fn=len(truth) - right, tn=len(truth) - wrong)


def share(right: NDArray, wrong: NDArray) -> Estimate:
    """right / (right + wrong) over all draws; NaN where nothing was counted.

    Draws from one pool overlap, and all have the same children, so their spread alone would shrink
    to nothing as T nears the pool's size. The interval mixes each draw's Jeffreys distribution
    instead, and so covers the choice of both prompts and children.
    """
    counted = right + wrong > 0
    if not counted.any():
        return Estimate(np.nan, np.nan, np.nan)
    value = float(right.sum() / (right + wrong).sum())

    def excess(x: float, level: float) -> float:
        return special.betainc(right[counted] + 0.5, wrong[counted] + 0.5, x).mean() - level

    low, high = (optimize.brentq(excess, 0, 1, args=(level,)) for level in (0.025, 0.975))
    return Estimate(value, min(low, value), max(high, value))


def mean_over_children(differences: NDArray) -> Estimate:
    """The mean of each child's difference between two shares, with Student's interval; one child has none."""
    count, mean = len(differences), float(differences.mean())
    if count < 2:
        return Estimate(mean, np.nan, np.nan)
    margin = float(special.stdtrit(count - 1, 0.975) * differences.std(ddof=1) / np.sqrt(count))
    return Estimate(mean, max(mean - margin, -1), min(mean + margin, 1))
