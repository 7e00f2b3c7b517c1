"""The likelihood-ratio test, for an auditor who can name what may have been served.

A response's score under a suspect is L = log p_suspect - log p_reference. Arrays of L have suspects last.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import scipy
from numpy.random import Generator
from numpy.typing import NDArray

from samemodel.stats import permutation
from samemodel.stats.checks import Scores, as_scores
from samemodel.stats.hypothesis import SUSPECTS, Test
from samemodel.stats.intervals import Floats
from samemodel.stats.observed import Bounds, Effect, Mask, Observed
from samemodel.stats.pool import Design, Pool, Ratios
from samemodel.stats.trials import BATCH_CELLS, USUAL_Q_VALUES, Batch, Trials

SHARES = np.array([0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1])  # the values of q that the statistic tries
AUDIT_PERMUTATIONS = 9999
_IMPOSSIBLE = -50  # an L that stands for minus infinity
_TRIALS = 100  # for a forecast of power
_CRITICAL = 0.975  # each suspect's critical value is this quantile of its own permutations


class LikelihoodRatio(Test):
    """It rejects only if it does against every honest precision, so it is valid if the target is any."""

    needs = SUSPECTS

    def rows(self, observed: Observed) -> Mask:
        return np.full(len(observed.missing), observed.ratios is not None)

    def log_bets(self, observed: Observed) -> Floats:
        """For each suspect and q: the target's 1 - q + q exp L, over the mean of all m + 1 responses'."""
        ratios = ratios_of(observed)
        own = _evidence(np.where(observed.missing[:, None, None], _IMPOSSIBLE, ratios.target[:, :1]))
        means = [
            scipy.special.logsumexp(np.hstack([own, _evidence(null)]), 1, b=1 / (null.shape[1] + 1))
            for null in ratios.nulls
        ]
        return (own[:, 0] - np.max(means, axis=0)).reshape(len(own), -1)

    def extremes(self, observed: Observed) -> list[Observed]:
        """Each response is the most telling of a suspect's own."""
        ratios = ratios_of(observed)
        return [replace(observed, ratios=replace(ratios, target=ratios.own.max(1, keepdims=True)))]

    def effect(self, observed: Observed) -> Effect:
        ratios = ratios_of(observed)
        best = int(likeliest(ratios.target[:, 0]))
        scores = {"likelihood_ratio": (ratios.nulls[0][..., best], ratios.target[:, 0, best])}
        return super().effect(replace(observed, scores=scores))

    @property
    def ranked(self) -> str:
        return "likelihood_ratio"

    def bounds(self, observed: Observed, seed: int) -> Bounds:
        """A missing response is impossible under every suspect, and then as telling as the suspect's own.

        The first bounds the p-value for each suspect and q apart. Their maximum can fall a little below it.
        """
        ratios, missing = ratios_of(observed), observed.missing

        def pvalue(filling: Scores | float) -> float:
            filled = np.where(missing[:, None], filling, ratios.target[:, 0])
            return lr_pvalue(filled, ratios.nulls, AUDIT_PERMUTATIONS, np.random.default_rng(seed))

        most = pvalue(-np.inf)
        return Bounds(most, pvalue(ratios.own.max(1)) if missing.any() else most)

    def margins(self, trials: Trials) -> Iterator[Floats]:
        design = trials.design
        for batch, served, nulls in lr_batches(trials):
            found = (_statistics(served, null, design.lr_permutations, batch.rng) for null in nulls)
            yield np.min([permutation.margins(part, design.alpha) for part in found], axis=0)


lr = LikelihoodRatio()


def lr_pvalue(target: Scores, nulls: Sequence[Scores], permutations: int, rng: Generator) -> float:
    """Test a target (n, suspects) against references (n, m, suspects) from each honest precision."""
    served = as_scores(target, "target", 2)[None, None]
    found = (_statistics(served, as_scores(null, "reference", 3)[None], permutations, rng) for null in nulls)
    return max(permutation.pvalues(part).item() for part in found)


def expected_power(ratios: Ratios, suspect: int, q: tuple[float, ...], alpha: float) -> Floats:
    """At each q, with the suspect's own samples as the target, before any response is known."""
    only = slice(suspect, suspect + 1)
    own, nulls = ratios.own[..., only], tuple(null[..., only] for null in ratios.nulls)
    pool = Pool(
        nulls[0][..., 0], own[..., 0], [], [], np.zeros(len(own), int), ratios=Ratios(nulls, own, own)
    )
    design = Design(len(own), 1, alpha, q, _TRIALS, "exact", "constant", 1, 0, max(199, round(2 / alpha)))
    found = []
    for margins in lr.margins(Trials(pool, design, 0)):
        found.append(margins)
        if sum(part.shape[1] for part in found) >= _TRIALS:
            break
    return (np.hstack(found)[:, :_TRIALS] > 0).mean(1)


def likeliest(target: Scores) -> NDArray[np.intp]:
    """The suspect with the largest likelihood at any q, for a target (..., n, suspects)."""
    return _evidence(target).sum(-3).max(-1).argmax(-1)


def lr_batches(trials: Trials) -> Iterator[tuple[Batch, Scores, list[Scores]]]:
    """Each batch, with L for what was served (q, trials, n, suspects) and for each null's references."""
    ratios, design = ratios_of(trials.pool), trials.design
    _, width, suspects = ratios.nulls[0].shape
    narrow = replace(trials, design=replace(design, m=width - 1), first=(width, ratios.target.shape[1]))
    cells = (
        suspects * len(SHARES) * max(USUAL_Q_VALUES * max(design.lr_permutations, design.n), design.n * width)
    )
    for batch in narrow.batches(cells):
        _, honest, substitutes = batch.take(ratios.nulls[0], ratios.target)
        served = np.where(batch.substituted, substitutes[:, :, 0], honest[:, :, 0])
        yield batch, served, [batch.take(null, ratios.target)[0] for null in ratios.nulls]


def ratios_of(data: Pool | Observed) -> Ratios:
    if data.ratios is None:
        raise ValueError("The lr test needs the responses' scores under its suspects.")
    return data.ratios


def _evidence(ratios: Scores) -> Scores:
    """log(1 - q + q exp L), with a new last axis for q."""
    with np.errstate(divide="ignore"):
        return np.logaddexp(np.log1p(-SHARES), np.log(SHARES) + ratios[..., None])


def _statistics(targets: Scores, references: Scores, permutations: int, rng: Generator) -> Scores:
    """The most that any suspect exceeds its own critical value: (q, trials, 1 + permutations).

    A far suspect's null has a long tail, which under a common critical value would drown a near suspect's
    evidence. Each treats the observed sample like its permutations, so the test stays exact.
    """
    step = max(1, BATCH_CELLS // targets.shape[2])
    parts = [
        _by_suspect(targets, references, min(step, permutations - done), rng)[bool(done) :]
        for done in range(0, permutations, step)
    ]
    by_suspect = np.concatenate(parts)
    # Twice a log-likelihood ratio is on the scale of a squared z, and intervals need that of a z.
    # A plain square root would blow up the rounding between ties at 0.
    z = by_suspect / np.sqrt(1 + np.abs(by_suspect))
    return np.moveaxis((z - np.quantile(z, _CRITICAL, axis=0)).max(-1), 0, -1)


def _by_suspect(targets: Scores, references: Scores, permutations: int, rng: Generator) -> Scores:
    """The largest log-likelihood ratio over q: (1 + permutations, q, trials, suspects), the true one first.

    A permutation takes any of a prompt's m + 1 responses for its target. Its sum is a product with a sparse
    matrix of those choices, and the references' part of it serves every q.
    """
    trials, n, m, suspects = references.shape
    choices = rng.integers(m + 1, size=(1 + permutations, n))
    choices[0] = m
    row, prompt = np.nonzero(choices < m)
    ones = np.ones(len(prompt))
    of_references = scipy.sparse.csr_array(
        (ones, (row, prompt * m + choices[row, prompt])), (len(choices), n * m)
    )
    of_targets = scipy.sparse.csr_array(choices == m, dtype=float)
    sampled = of_references @ np.moveaxis(_evidence(references), 0, 2).reshape(n * m, -1)
    served = of_targets @ np.moveaxis(_evidence(targets), 2, 0).reshape(n, -1)
    shape = (trials, suspects, len(SHARES))
    return (served.reshape(len(choices), -1, *shape) + sampled.reshape(len(choices), 1, *shape)).max(-1)
