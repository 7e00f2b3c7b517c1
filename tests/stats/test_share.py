from dataclasses import replace

import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint

from samemodel.stats.lr import lr_batches
from samemodel.stats.pool import Ratios
from samemodel.stats.share import accuracy, estimate_share
from samemodel.stats.trials import Trials


def plain_z(q, target, reference, own):
    """The sum's distance from its expected value, a prompt at a time."""
    gap = variance = 0
    for x, honest, substitute in zip(*(np.tanh(side / 2) for side in (target, reference, own)), strict=True):
        weights, sides = np.array([1 - q, q]), (honest, substitute)
        means, variances = np.array([(side.mean(), side.var(ddof=1)) for side in sides]).T
        gap += x - weights @ means
        of_the_mixture = weights @ (variances + means**2) - (weights @ means) ** 2
        variance += of_the_mixture + weights**2 @ (variances / [len(side) for side in sides])
    return abs(gap) / np.sqrt(variance)


@pytest.mark.parametrize("mean", [-2.8, -2, -1, 0.2, 2.2, 3])
def test_the_interval_holds_each_q_within_two_standard_errors(mean):
    rng = np.random.default_rng(0)
    sides = rng.normal(mean, size=15), rng.normal(-1, size=(15, 3)), rng.normal(1, size=(15, 2))
    grid = np.linspace(0, 1, 201)
    z = np.array([plain_z(q, *sides) for q in grid])
    inside = grid[z <= max(1.96, z.min())]
    found = np.ravel(estimate_share(*(side[..., None] for side in sides)))
    assert found == pytest.approx([grid[z.argmin()], inside[0], inside[-1], int(z.min() <= 1.96)])


def test_a_suspect_that_equals_the_reference_fits_any_share():
    found = estimate_share(np.zeros((5, 1)), np.zeros((5, 3, 1)), np.zeros((5, 2, 1)))
    assert (found.ci_low, found.ci_high, found.fits) == (0, 1, True)


def test_accuracy_sums_up_the_estimates_of_the_designs_own_trials(make_pool, make_design):
    rng = np.random.default_rng(0)
    reference, target, own = (rng.normal(mean, size=(40, 4, 1)) for mean in (-1, 1, 1))
    pool = replace(make_pool(), ratios=Ratios((reference,), target, own))
    trials = Trials(pool, make_design(trials=60), seed=0)
    drawn = [
        (served[:, t], null[t], own[prompts])
        for batch, served, (null,) in lr_batches(trials)
        for t, prompts in enumerate(batch.prompts)
    ]
    found = accuracy(trials)
    for at, q in enumerate(trials.design.q):
        singly = [estimate_share(served[at], *others) for served, *others in drawn[:60]]
        estimate, low, high, _ = np.array(singly)[..., 0].T
        covered = sum(a <= q <= b for a, b in zip(low, high, strict=True))
        assert [found.estimate[at, 0], found.width[at, 0], found.covered[at, 0]] == pytest.approx(
            [estimate.mean(), high.mean() - low.mean(), covered / 60]
        )
        wilson = proportion_confint(covered, 60, method="wilson")
        assert (found.ci_low[at, 0], found.ci_high[at, 0]) == pytest.approx(wilson)
