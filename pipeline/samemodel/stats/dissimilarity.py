"""How far apart two sides' wording is, on a scale that does not depend on the number of replies.

With a and b the sides' mean vectors, the Morisita-Horn dissimilarity is |a - b|² / (|a|² + |b|²). It is 0 for
one source, and 1 for two that have no word in common.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy
from scipy.sparse import csr_array

from samemodel.stats.features import Integers, Mask, keyed_by_prompt, membership
from samemodel.stats.intervals import Estimate, Floats
from samemodel.stats.strata import Strata

_JACKKNIFE_GROUPS = 20


UNKNOWN = Estimate(0.0, 0.0, 1.0)


@dataclass(frozen=True)
class Jackknife:
    """An estimate of a dissimilarity, which may fall below 0, and its standard error."""

    value: float
    error: float
    freedom: int

    def margin(self, tail: float) -> float:
        """The distance that the estimate errs by, in one direction, with the chance `tail`."""
        return float(scipy.stats.t.isf(tail, self.freedom) * self.error)

    def effect(self) -> Estimate:
        margin = self.margin(0.025)
        return Estimate(
            *np.clip([self.value, self.value - margin, max(self.value, 0) + margin], 0, 1).tolist()
        )


def dissimilarity(vectors: csr_array, strata: Strata) -> Estimate:
    """Of the means over all prompts: the habits of wording. One reply a side to each prompt is enough.

    Changes can cancel over prompts, as when Yes and No swap. Where the means show nothing and the prompts'
    own clearly show more, it is theirs.
    """
    variances = _variances(vectors, strata)
    weights = (strata.mean_weights(True) + strata.mean_weights(False)) / 2
    midpoint = np.square(weights @ vectors).sum() - weights**2 @ variances[strata.prompts]

    def estimate(kept: Mask) -> float:
        squared = _squared_distance(vectors, strata, variances, kept)
        return _ratio(squared, max(squared, 0) / 2 + 2 * midpoint)

    pooled = _jackknife(estimate, strata).effect()
    if pooled.low > 0:
        return pooled
    by_prompt = dissimilarity_by_prompt(keyed_by_prompt(vectors, strata.prompts), strata).effect()
    return by_prompt if by_prompt.low > pooled.high else pooled


def dissimilarity_by_prompt(vectors: csr_array, strata: Strata) -> Jackknife:
    """Of each prompt's own means, for `vectors` that are `keyed_by_prompt`. Changes then cannot cancel.

    |a|² is estimated by the mean similarity of two of a side's replies to a prompt. A side with a lone reply
    borrows the other side's, and a prompt with a lone reply on both is left out.
    """
    prompt_of_column = np.zeros(vectors.shape[1], dtype=np.int64)
    prompt_of_column[vectors.indices] = np.repeat(strata.prompts, np.diff(vectors.indptr))

    def by_prompt(values: Floats) -> Floats:
        return np.bincount(prompt_of_column, values, minlength=len(strata.sizes)).astype(float)

    def estimate(kept: Mask) -> float:
        members = np.array([kept & strata.sides, kept & ~strata.sides], dtype=float)
        sums = members @ vectors
        counts = np.array([np.bincount(strata.prompts, member) for member in members])
        usable = (counts.min(axis=0) > 0) & (counts.max(axis=0) > 1)
        within = (np.array([by_prompt(side**2) for side in sums]) - counts) / np.maximum(
            counts * (counts - 1), 1
        )
        within = np.where(counts > 1, within, within[::-1])[:, usable].sum()
        across = (by_prompt(sums[0] * sums[1])[usable] / counts.prod(axis=0)[usable]).sum()
        return _ratio(within - 2 * across, within)

    return _jackknife(estimate, strata)


def _ratio(distance: float, scale: float) -> float:
    return round(float(distance / scale), 12) if scale > 1e-9 else np.nan


def _jackknife(estimate: Callable[[Mask], float], strata: Strata) -> Jackknife:
    """Estimate from all replies, and again without each group of them in turn."""
    groups = _jackknife_groups(strata)
    count = int(groups.max()) + 1
    values = np.array([estimate(groups != left_out) for left_out in range(-1, count)])
    if np.isnan(values).any():
        return Jackknife(0.0, np.inf, 1)
    return Jackknife(float(values[0]), float(np.sqrt((count - 1) * values[1:].var())), count - 1)


def _variances(vectors: csr_array, strata: Strata) -> Floats:
    """Each prompt's total variance, over the replies of both sides."""
    sums = membership(strata.prompts) @ vectors
    return (strata.sizes - sums.power(2).sum(axis=1) / strata.sizes) / (strata.sizes - 1)


def _squared_distance(vectors: csr_array, strata: Strata, variances: Floats, kept: Mask) -> float:
    """|a - b|² from the kept replies: the signed sum's squared length, less its mean under permutation."""
    sizes = np.bincount(strata.prompts, kept)
    shares = np.bincount(strata.prompts, kept & strata.sides) / np.maximum(sizes, 1)
    weights = sizes * shares * (1 - shares)
    signed = (kept * (strata.sides - shares[strata.prompts])) @ vectors
    # A difference between the sides also adds to the variances, and the second term takes that back.
    pairs = weights.sum() ** 2 - (weights**2 / (strata.sizes - 1)).sum()
    return float((signed @ signed - weights @ variances) / pairs) if pairs > 1e-9 else np.nan


def _jackknife_groups(strata: Strata) -> Integers:
    """Deal out the replies in turn. A prompt that has under 3 on either side is dealt as a whole."""
    is_whole = np.minimum(strata.targets, strata.sizes - strata.targets) < 3
    order = np.lexsort((strata.sides, strata.prompts))
    prompts = strata.prompts[order]
    is_new_unit = ~is_whole[prompts] | (np.diff(prompts, prepend=-1) > 0)
    groups = np.empty(len(order), dtype=np.int64)
    groups[order] = (is_new_unit.cumsum() - 1) % _JACKKNIFE_GROUPS
    return groups
