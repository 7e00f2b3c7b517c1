"""The tests behind an audit's default verdict."""

from itertools import product

import numpy as np
import pytest

from samemodel.stats.observed import Observed
from samemodel.stats.permutation import sequential_pvalue
from samemodel.stats.pit import pit, surprise_pvalue, uniformity_pvalue

BOTH = pytest.mark.parametrize("test", [uniformity_pvalue, surprise_pvalue])


def scores(rng, n, m, tied, shift=0.0):
    values = np.where(rng.random((n, m + 1)) < tied, 0, rng.exponential(size=(n, m + 1)))
    return values[:, 0] * (1 + shift), values[:, 1:]


@BOTH
def test_if_all_tie_p_is_1(test):
    assert test(np.zeros(50), np.zeros((50, 9)), np.random.default_rng(0)) == 1


@BOTH
@pytest.mark.parametrize("tied", [0, 0.8])
def test_false_alarms_are_alpha(test, tied):
    rng = np.random.default_rng(0)
    pvalues = np.array([test(*scores(rng, 40, 5, tied), rng) for _ in range(400)])
    assert (pvalues <= 0.05).mean() == pytest.approx(0.05, abs=0.03)
    assert (pvalues <= 0.5).mean() == pytest.approx(0.5, abs=0.07)


@BOTH
def test_larger_scores_are_found(test):
    rng = np.random.default_rng(0)
    assert test(*scores(rng, 100, 20, 0.2, shift=2), rng) < 0.001


def test_only_uniformity_finds_smaller_scores():
    rng = np.random.default_rng(0)
    sample = scores(rng, 100, 20, 0, shift=-0.7)
    assert uniformity_pvalue(*sample, rng) < 0.001 < 0.99 < surprise_pvalue(*sample, rng)


@BOTH
@pytest.mark.parametrize("n", [3, 30])
def test_the_highest_of_two_everywhere_has_its_exact_chance_or_a_bound_on_it(test, n):
    exact = (2 if test is uniformity_pvalue else 1) / 2**n
    found = test(np.ones(n), np.zeros((n, 1)), np.random.default_rng(0))
    assert found == pytest.approx(exact, rel=0.15) if n == 3 else exact <= found < 1e-4


def test_missing_responses_give_a_p_value_that_no_filling_passes():
    rng = np.random.default_rng(1)
    target, reference = scores(rng, 30, 3, 0, shift=2)
    missing = np.arange(30) < 2
    bounds = pit.bounds(Observed(dict.fromkeys(["log_rank", "surprise"], (reference, target)), missing), 0)
    for filling in product([-1, 0.5, 1.2, 99], repeat=2):
        filled = dict.fromkeys(["log_rank", "surprise"], (reference, np.r_[filling, target[2:]]))
        assert pit.bounds(Observed(filled, np.zeros(30, bool)), 0).pvalue <= 1.2 * bounds.pvalue < 1


@pytest.mark.parametrize("chance", [0.3, 0.01])
def test_a_sequential_p_value_estimates_the_chance(chance):
    assert sequential_pvalue(1 - chance, np.random.default_rng(0).random) == pytest.approx(chance, rel=0.25)
