"""The test of tokens, which needs no sampled references.

Given its prefix, a token's surprisal under the reference has the reference's entropy for its mean. So the
excess, surprisal minus entropy, has mean 0 for honest tokens, and other weights raise it. A long log would
show honest rounding too, so the null is a mean excess of at most `TOLERANCE` nats a token.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import scipy
from numpy.typing import NDArray

from samemodel.stats.checks import Scores
from samemodel.stats.hypothesis import TOKENS, Test
from samemodel.stats.intervals import Floats
from samemodel.stats.observed import Bounds, Effect, Mask, Observed, mean_with_interval
from samemodel.stats.scores import ScoredTokens
from samemodel.stats.trials import Trials

SCORE = "excess"
TOLERANCE = 0.008  # for bfloat16 and re-encoding, at temperature 0.5 and with logits under 32
# Retokenizing may still give tokens that were never drawn, and are all but impossible. Each counts for
# little. Rank times probability stands for the chance of so unlikely a token, at any temperature.
_IMPOSSIBLE, _COUNTS_AS = -9, 1
STAKES = np.array([0.03, 0.08, 0.2])  # λ; the best is about the mean excess over its variance
KINDS = ("tokens", "greedy")  # of response: sampled, or at a temperature near 0
UNITS = {"tokens": "nats a token of excess surprisal", "greedy": "logits a token behind the best"}
_SHARES = np.linspace(0, 1, 201)[1:]
_SMALLER, _POWER = np.array([1, 0.7, 0.4, 0]), 0.7


def excesses(response: ScoredTokens) -> Floats:
    """Each token's, in nats."""
    impossible = response.log_probs + np.log(response.ranks) < _IMPOSSIBLE
    return np.where(impossible, _COUNTS_AS, -response.log_probs - response.entropies).astype(float)


def student(scores: Scores) -> Floats:
    """t, along the last axis. Scores are skewed to the right, which makes the upper tail conservative."""
    return scores.mean(-1) * np.sqrt(scores.shape[-1]) / (scores.std(-1, ddof=1) + 1e-12)


def above_zero(scores: Scores, texts: NDArray[np.str_] | None = None) -> float:
    """Student's p-value. No less is claimed than if every score had only to be positive.

    Responses with equal `texts` may be copies from a cache. All count in the mean, since dropping the honest
    repeats would leave the odd responses. In the variance they count as one.
    """
    clusters = np.arange(len(scores)) if texts is None else np.unique(texts, return_inverse=True)[1]
    if (n := int(clusters.max(initial=0)) + 1) < 2:
        return 1.0
    residuals = np.bincount(clusters, scores - scores.mean())
    statistic = scores.sum() / (np.sqrt(np.square(residuals).sum() * n / (n - 1)) + 1e-12)
    return max(float(scipy.stats.t.sf(statistic, n - 1)), 0.5**n)


def log_bets(terms: Scores, tolerance: float, scale: float = 1) -> Floats:
    """One response's: Π (1 + λ x) over its tokens' terms x, less what the tolerance could win.

    A term is at least minus the entropy, and in practice far above the floor that keeps a bet positive.
    """
    stakes = scale * STAKES
    return np.log1p(np.maximum(np.outer(terms, stakes), -0.9)).sum(0) - stakes * tolerance


@dataclass(frozen=True)
class Excess(Effect):
    """The effect of the test of tokens. Its value and interval stand under their unit's name too."""

    nats: float = field(init=False)
    ci_low: float = field(init=False)
    ci_high: float = field(init=False)
    band: float  # the tolerance for honest rounding
    tokens: int

    def __post_init__(self) -> None:
        vars(self).update(nats=self.value, ci_low=self.low, ci_high=self.high)


@dataclass(frozen=True)
class Tokens(Test):
    """A response's score is the sum of its tokens' excesses, less their tolerance."""

    needs = TOKENS
    kind: str = "tokens"  # which of a teacher-forced scorer's sums it tests

    def rows(self, observed: Observed) -> Mask:
        return observed.sums[self.kind].counts > 0

    def bounds(self, observed: Observed, seed: int) -> Bounds:
        """A missing response counts as low as any. Many could have hidden a rejection."""
        sums, missing = observed.sums[self.kind], observed.missing
        scores = sums.values - sums.tolerances
        pvalue = above_zero(np.where(missing, scores[~missing].min(initial=0), scores), observed.texts)
        return Bounds.unless_many_miss(pvalue, missing)

    def log_bets(self, observed: Observed) -> Floats:
        known, missing = observed.sums[self.kind].log_bets, observed.missing
        return np.where(missing[:, None], known[~missing].min(0, initial=0), known)

    def extremes(self, observed: Observed) -> list[Observed]:
        """Each response is above the tolerance, and doubles the wealth."""
        sums = observed.sums[self.kind]
        telling = replace(sums, values=sums.tolerances + 1, log_bets=np.full_like(sums.log_bets, np.log(2)))
        return [replace(observed, sums={self.kind: telling})]

    def effect(self, observed: Observed) -> Excess:
        sums = observed.sums[self.kind]
        mean, count = mean_with_interval(sums.values, sums.counts), int(sums.counts.sum())
        unit = UNITS.get(self.kind, "squared logits a response, by which the suspect's are nearer")
        return Excess(*mean, unit, len(sums.values), float(sums.tolerances.sum() / count), count)

    def margins(self, trials: Trials) -> Iterator[Floats]:
        (honest, served), n, alpha = trials.pool.scores(SCORE), trials.design.n, trials.design.alpha
        narrow = replace(trials, design=replace(trials.design, m=0), first=(honest.shape[1], served.shape[1]))
        for batch in narrow.batches():
            samples = batch.samples(honest, served)
            statistic = student(np.where(samples.substituted, samples.substitutes, samples.honest))
            yield (statistic - scipy.stats.t.isf(alpha, n - 1)).clip(max=20 if 0.5**n <= alpha else -1)


tokens = Tokens()


def share_ruled_out(ratios: Scores, alpha: float) -> float:
    """The least share of a suspect, and all above it, that these responses' log-ratios L rule out.

    If it answers a share q or more, the likelihood ratio of any smaller share to q has a mean of at most 1,
    and so has a power of it under 1. The power allows for an L that is only near the true log-ratio.
    """
    with np.errstate(divide="ignore"):
        logs = np.array(
            [[np.logaddexp(np.log1p(-x), np.log(x) + ratios).sum() for x in q * _SMALLER] for q in _SHARES]
        )
    wealth = scipy.special.logsumexp(_POWER * (logs[:, 1:] - logs[:, :1]), 1, b=1 / (len(_SMALLER) - 1))
    standing = _SHARES[wealth < -np.log(alpha)]
    return round(float(min(standing.max(initial=0) + _SHARES[0], 1)), 3)
