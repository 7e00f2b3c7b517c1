"""How much is substituted: an estimate of q, with an interval, given the suspect.

L need not be a true log-likelihood ratio, so the likelihood gives no valid interval. Instead the responses'
mean of tanh(L / 2) is matched to its means in samples of the reference and of the suspect.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samemodel.stats.checks import Scores
from samemodel.stats.intervals import Floats, Z, wilson
from samemodel.stats.lr import likeliest, lr_batches, ratios_of
from samemodel.stats.trials import Trials

_GRID = np.linspace(0, 1, 201).round(3)


@dataclass(frozen=True)
class Accuracy:
    """How the estimate fares in the trials. Each array is shaped (q, suspects)."""

    likeliest: Floats  # the share of trials that name this suspect
    estimate: Floats  # the mean
    width: Floats
    covered: Floats
    ci_low: Floats  # of `covered`, on this pool
    ci_high: Floats


class ShareEstimate(NamedTuple):
    q: Floats
    ci_low: Floats
    ci_high: Floats
    fits: NDArray[np.bool_]  # if no q does, the interval is only the nearest


def estimate_share(target: Scores, reference: Scores, own: Scores) -> ShareEstimate:
    """The estimate and its 95% interval, for each suspect.

    From L for the target (..., n, suspects), and for references and the suspect's own responses, both
    (..., n, samples, suspects). The interval holds each q whose expected sum lies within Z standard errors.
    """
    served, honest, substitute = (np.tanh(side / 2) for side in (target, reference, own))
    q, m, k = _GRID, honest.shape[-2], substitute.shape[-2]

    def total(by_prompt: Floats) -> Floats:
        return by_prompt.sum(-2)[..., None]

    a, b = honest.mean(-2), substitute.mean(-2)
    variance = (
        (1 - q) * (1 + (1 - q) / m) * total(honest.var(-2, ddof=1))
        + q * (1 + q / k) * total(substitute.var(-2, ddof=1))
        + q * (1 - q) * total((b - a) ** 2)
    )
    z = np.abs(total(served) - (1 - q) * total(a) - q * total(b)) / np.sqrt(variance + 1e-12)
    best = z.argmin(-1)
    inside = (z <= Z) | (np.arange(len(q)) == best[..., None])
    return ShareEstimate(
        q[best], np.where(inside, q, 1).min(-1), np.where(inside, q, 0).max(-1), z.min(-1) <= Z
    )


def with_missing(bound: float, answered: float) -> float:
    """A bound on a suspect's share of the answered queries, as one on all: it may have had every other."""
    return round(float(1 - answered * (1 - bound)), 3)


def accuracy(trials: Trials) -> Accuracy:
    own, count = ratios_of(trials.pool).own, trials.design.trials
    parts: list[Floats] = []
    for batch, served, nulls in lr_batches(trials):
        if sum(part.shape[2] for part in parts) >= count:  # The rest are the resampled pools' trials.
            break
        named = likeliest(served)[..., None] == np.arange(own.shape[-1])
        parts.append(np.stack([named, *estimate_share(served, nulls[0], own[batch.prompts])]))
    named, estimate, low, high, _ = np.concatenate(parts, axis=2)[:, :, :count]
    q = np.array(trials.design.q)[:, None, None]
    covered = ((low <= q) & (q <= high)).mean(1)
    return Accuracy(named.mean(1), estimate.mean(1), (high - low).mean(1), covered, *wilson(covered, count))
