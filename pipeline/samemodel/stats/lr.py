"""The likelihood-ratio test, for an auditor who can name what may have been served.

A response's score under a suspect is L = log p_suspect - log p_reference. Arrays of L have suspects last.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import scipy
from numpy.random import Generator
from numpy.typing import NDArray

from samemodel.stats.checks import Scores, as_scores
from samemodel.stats.pool import Ratios
from samemodel.stats.relabelling import TIE_TOLERANCE, margins
from samemodel.stats.trials import BATCH_CELLS, Batch, Trials

SHARES = np.array([0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1])  # the values of q that the statistic tries
_BAR = 0.975  # a suspect's bar is this quantile of its own labellings


def lr_pvalue(target: Scores, nulls: Sequence[Scores], permutations: int, rng: Generator) -> float:
    """Test a target (n, suspects) against references (n, m, suspects) from each harmless precision.

    It rejects only if it rejects against every one, so it is valid if the target is any of them.
    """
    target = as_scores(target, "target", 2)
    step = max(1, BATCH_CELLS // len(target))

    def pvalue(null: Scores) -> float:
        parts = [
            _by_suspect(target[None, None], null[None], min(step, permutations - done), rng)
            for done in range(0, permutations, step)
        ]
        found = _statistics(np.concatenate([parts[0][:1], *(part[1:] for part in parts)]))[0, 0]
        return float(np.mean(found >= found[0] - TIE_TOLERANCE))

    return max(pvalue(as_scores(null, "reference", 3)) for null in nulls)


def likeliest(target: Scores) -> NDArray[np.intp]:
    """The suspect with the largest likelihood at any q, for a target (..., n, suspects)."""
    return _evidence(target).sum(-3).max(-1).argmax(-1)


def lr_margins(trials: Trials) -> Iterator[NDArray[np.float64]]:
    """The least, over the precisions, of the statistic's distance above its relabellings' critical value."""
    design = trials.design
    for batch, served, nulls in lr_batches(trials):
        found = (_by_suspect(served, null, design.lr_permutations, batch.rng) for null in nulls)
        yield np.min([margins(_statistics(each), design.alpha) for each in found], axis=0)


def lr_batches(trials: Trials) -> Iterator[tuple[Batch, Scores, list[Scores]]]:
    """Each batch, with L for what was served (q, trials, n, suspects) and for each null's references."""
    ratios, design = ratios_of(trials), trials.design
    _, width, suspects = ratios.nulls[0].shape
    narrow = replace(trials, design=replace(design, m=width - 1), first=(width, ratios.target.shape[1]))
    cells = (
        suspects * len(SHARES) * max(len(design.q) * max(design.lr_permutations, design.n), design.n * width)
    )
    for batch in narrow.batches(cells):
        _, honest, substitutes = batch.take(ratios.nulls[0], ratios.target)
        served = np.where(batch.substituted, substitutes[:, :, 0], honest[:, :, 0])
        yield batch, served, [batch.take(null, ratios.target)[0] for null in ratios.nulls]


def ratios_of(trials: Trials) -> Ratios:
    if trials.pool.ratios is None:
        raise ValueError("The lr test needs the responses' scores under its suspects.")
    return trials.pool.ratios


def _evidence(ratios: Scores) -> Scores:
    """log(1 - q + q exp L), with a new last axis for q."""
    with np.errstate(divide="ignore"):
        return np.logaddexp(np.log1p(-SHARES), np.log(SHARES) + ratios[..., None])


def _statistics(by_suspect: Scores) -> Scores:
    """Each labelling's statistic, (q, trials, labellings): the most that any suspect exceeds its own bar.

    A far suspect's null has a long tail, which under one bar would drown a near suspect's evidence. The bars
    treat the true labelling like the others, so the test stays exact.
    """
    # Twice a log-likelihood ratio is on the scale of a squared z, and intervals need that of a z.
    # A plain square root would blow up the rounding between ties at 0.
    z = by_suspect / np.sqrt(1 + np.abs(by_suspect))
    return np.moveaxis((z - np.quantile(z, _BAR, axis=0)).max(-1), 0, -1)


def _by_suspect(targets: Scores, references: Scores, permutations: int, rng: Generator) -> Scores:
    """The largest log-likelihood ratio over q: (1 + permutations, q, trials, suspects), the true one first.

    A relabelling takes any of a prompt's m + 1 responses for its target. Its sum is a product with a sparse
    matrix of those choices, and the references' part of it serves every q.
    """
    trials, n, m, suspects = references.shape
    choices = rng.integers(m + 1, size=(1 + permutations, n))
    choices[0] = m
    labelling, prompt = np.nonzero(choices < m)
    ones = np.ones(len(prompt))
    of_references = scipy.sparse.csr_array(
        (ones, (labelling, prompt * m + choices[labelling, prompt])), (len(choices), n * m)
    )
    of_targets = scipy.sparse.csr_array(choices == m, dtype=float)
    sampled = of_references @ np.moveaxis(_evidence(references), 0, 2).reshape(n * m, -1)
    served = of_targets @ np.moveaxis(_evidence(targets), 2, 0).reshape(n, -1)
    each = (trials, suspects, len(SHARES))
    return (served.reshape(len(choices), -1, *each) + sampled.reshape(len(choices), 1, *each)).max(-1)
