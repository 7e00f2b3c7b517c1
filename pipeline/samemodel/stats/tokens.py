"""The test of tokens, which needs no sampled references.

Given its prefix, a token's surprisal under the reference has the reference's entropy for its mean. So the
excess, surprisal minus entropy, has mean 0 for honest tokens, and other weights raise it. A long log would
show honest rounding too, so the null is a band: a mean excess of at most `BAND` nats a token.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy

from samemodel.stats.checks import Scores
from samemodel.stats.hypothesis import Bounds, Observed, Test
from samemodel.stats.intervals import Floats
from samemodel.stats.scores import ScoredTokens
from samemodel.stats.trials import Trials

SCORE = "excess"
BAND = 0.008  # for bfloat16 and re-encoding, at temperature 0.5 and with logits under 32
# A text may still be spelt in tokens that were never drawn, and are all but impossible. Each counts for
# little. Rank times probability stands for the chance of so unlikely a token, at any temperature.
_IMPOSSIBLE, _COUNTS_AS = -9, 1
_SHARES = np.linspace(0, 1, 201)[1:]
_SMALLER, _POWER = np.array([1, 0.7, 0.4, 0]), 0.7


def excesses(response: ScoredTokens) -> Floats:
    """Each token's, in nats."""
    impossible = response.log_probs + np.log(response.ranks) < _IMPOSSIBLE
    return np.where(impossible, _COUNTS_AS, -response.log_probs - response.entropies).astype(float)


def student(scores: Scores) -> Floats:
    """t, along the last axis. Scores are skewed to the right, which makes the upper tail conservative."""
    return scores.mean(-1) * np.sqrt(scores.shape[-1]) / (scores.std(-1, ddof=1) + 1e-12)


def above_zero(scores: Scores) -> float:
    """The p-value. No less is claimed than if every score had only to be positive."""
    n = len(scores)
    return max(float(scipy.stats.t.sf(student(scores), n - 1)), 0.5**n) if n > 1 else 1.0


class Tokens(Test):
    """A response's score is the sum of its tokens' excesses, less their band."""

    def bounds(self, observed: Observed, seed: int) -> Bounds:
        """A missing response counts as low as any, and then as high."""
        scores, missing = observed.scores[SCORE][1], observed.missing
        return Bounds(
            *(above_zero(np.where(missing, end(scores[~missing]), scores)) for end in (np.min, np.max))
        )

    def margins(self, trials: Trials) -> Iterator[Floats]:
        (honest, served), n, alpha = trials.pool.scores(SCORE), trials.design.n, trials.design.alpha
        narrow = replace(trials, design=replace(trials.design, m=0), first=(honest.shape[1], served.shape[1]))
        for batch in narrow.batches():
            samples = batch.samples(honest, served)
            statistic = student(np.where(samples.substituted, samples.substitutes, samples.honest))
            yield (statistic - scipy.stats.t.isf(alpha, n - 1)).clip(max=20 if 0.5**n <= alpha else -1)


tokens = Tokens()


def mean_a_token(sums: Scores, counts: Scores) -> tuple[float, float, float]:
    """With its 95% interval, for which the responses are the units."""
    mean, n = sums.sum() / counts.sum(), max(len(sums), 2)
    error = np.sqrt(np.square(sums - mean * counts).sum() * n / (n - 1)) / counts.sum()
    half = scipy.stats.t.isf(0.025, n - 1) * error
    return float(mean), float(mean - half), float(mean + half)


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
