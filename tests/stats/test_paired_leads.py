"""Intervals on a pool as small as the quick run's, and those of the difference between two tests."""

from dataclasses import astuple

import numpy as np
import pytest
from scipy import stats

from samemodel.stats.intervals import Estimate, Z, difference, mean_of_trials


@pytest.mark.parametrize("correlation", [-1, 0, 0.8])
def test_the_difference_of_two_normal_estimates_has_the_normal_interval(correlation):
    first, second = (
        Estimate(0.6, 0.6 - Z * 0.03, 0.6 + Z * 0.03),
        Estimate(0.5, 0.5 - Z * 0.05, 0.5 + Z * 0.05),
    )
    error = np.sqrt(0.03**2 + 0.05**2 - 2 * correlation * 0.03 * 0.05)
    found = difference(first, second, correlation)
    assert (found.low, found.high) == pytest.approx(stats.norm.interval(0.95, 0.1, error))


def test_the_mean_of_trials_covers_the_mean_of_the_prompts_that_the_pool_came_from():
    rng, covered = np.random.default_rng(0), []
    for pool in rng.normal(0, 0.1, (400, 50)):
        trials = rng.permuted(np.tile(pool, (200, 1)), axis=1)[:, :10].mean(1)
        _, low, high = astuple(mean_of_trials(trials, share=10 / 50))
        covered.append(low <= 0 <= high)
    assert 0.92 <= np.mean(covered) <= 0.98


def test_a_paired_lead_is_covered_and_narrower_than_the_unpaired_one(curves_of, make_pool, make_design):
    design = make_design(trials=200)
    runs = [curves_of(make_pool(shift=0.08, seed=seed), design, seed, ("rut", "ks")) for seed in range(20)]
    lead, low, high = np.array([astuple(rut.lead_over(ks)) for rut, ks in runs]).T
    unpaired = np.mean([sum(curve.auc_high - curve.auc_low for curve in run) for run in runs])
    assert np.mean((low <= lead.mean()) & (lead.mean() <= high)) >= 0.9
    assert np.mean(high - low) < 0.7 * unpaired
    truth = np.mean([[curve.power for curve in run] for run in runs], axis=0)
    lows, highs = (
        np.array([[getattr(curve, end) for curve in run] for run in runs]) for end in ("ci_low", "ci_high")
    )
    assert ((lows <= truth) & (truth <= highs)).mean(0).min() >= 0.9
