from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import stats

from samemodel.stats.lr import SHARES, likeliest, lr, lr_pvalue
from samemodel.stats.observed import Observed
from samemodel.stats.pool import Ratios
from samemodel.stats.share import accuracy, estimate_share
from samemodel.stats.trials import Trials

SHIFTS = np.array([[1.0, 0], [0, 3.0]])  # each suspect moves one of a response's two coordinates


def ratios_of(rng, shape, mean=0):
    """The true log-likelihood ratios of normal responses."""
    return (rng.normal(size=(*shape, 2)) + mean) @ SHIFTS.T - (SHIFTS**2).sum(1) / 2


def own_ratios(rng, shape):
    return np.stack([ratios_of(rng, shape, shift)[..., index] for index, shift in enumerate(SHIFTS)], -1)


def test_the_p_value_is_that_of_every_permutation(monkeypatch):
    monkeypatch.setattr("samemodel.stats.lr.BATCH_CELLS", 35_000)
    rng = np.random.default_rng(0)
    target, reference = ratios_of(rng, (5,), 0.4), ratios_of(rng, (5, 2))
    responses = np.concatenate([target[:, None], reference], axis=1)
    ratios = np.array(
        [
            np.max([np.log(1 - q + q * np.exp(responses[range(5), choice])).sum(0) for q in SHARES], axis=0)
            for choice in product(range(3), repeat=5)
        ]
    )
    z = ratios / np.sqrt(1 + abs(ratios))
    statistics = (z - np.quantile(z, 0.975, axis=0)).max(1)
    exact = np.mean(statistics >= statistics[0])
    assert 0.02 < exact < 0.98
    assert lr_pvalue(target, [reference], 50_000, rng) == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize("m", [1, 15])
def test_an_honest_target_gives_uniform_p_values(m):
    rng = np.random.default_rng(m)
    found = [lr_pvalue(ratios_of(rng, (30,)), [ratios_of(rng, (30, m))], 199, rng) for _ in range(1000)]
    assert stats.kstest(found, "uniform").pvalue > 0.01


def test_a_precision_that_resembles_the_suspect_is_no_accusation_once_the_null_has_it():
    rng = np.random.default_rng(0)
    target, exact, rounded = (
        ratios_of(rng, (100,), 0.5),
        ratios_of(rng, (100, 9)),
        ratios_of(rng, (100, 9), 0.5),
    )
    assert lr_pvalue(target, [exact], 999, rng) < 0.01 < 0.05 < lr_pvalue(target, [exact, rounded], 999, rng)


def test_a_far_suspects_long_tail_does_not_drown_a_near_one():
    rng = np.random.default_rng(0)
    target, reference = ratios_of(rng, (100,), 0.4 * SHIFTS[0]), ratios_of(rng, (100, 9))
    reference[0, 0, 1] = 40
    assert lr_pvalue(target, [reference], 999, rng) < 0.005


@pytest.mark.parametrize("spread", [0, 1])
def test_responses_that_all_tie_are_no_evidence(spread):
    scores = np.random.default_rng(0).normal(0, spread, size=(50, 1, 2))
    assert lr_pvalue(scores[:, 0], [scores.repeat(7, axis=1)], 99, np.random.default_rng(0)) == 1


def test_withholding_the_responses_least_like_the_suspect_does_not_accuse():
    rng = np.random.default_rng(0)
    ratios = Ratios((ratios_of(rng, (100, 9)),), ratios_of(rng, (100, 1)), own_ratios(rng, (100, 3)))
    missing = ratios.target[:, 0, 0] < -0.8
    assert lr_pvalue(ratios.target[~missing, 0], [ratios.nulls[0][~missing]], 999, rng) < 0.01
    bounds = lr.bounds(Observed({}, missing, ratios), seed=0)
    assert (
        bounds.pvalue
        >= lr.bounds(Observed({}, np.zeros(100, bool), ratios), seed=0).pvalue
        > 0.05
        > bounds.least
    )


@pytest.mark.parametrize("q", [0, 0.03, 0.3, 1])
@pytest.mark.parametrize("suspect", [0, 1])
def test_the_interval_covers_q_even_when_l_is_no_true_ratio(suspect, q):
    rng, shape = np.random.default_rng(0), (600, 100)

    def distorted(ratios):
        return 0.5 * ratios + rng.normal(0.3, 0.5, ratios.shape)

    served = np.where(rng.random((*shape, 1)) < q, SHIFTS[suspect], 0)
    sides = ratios_of(rng, shape, served), ratios_of(rng, (*shape, 15)), own_ratios(rng, (*shape, 3))
    estimate, low, high, _ = (column[:, suspect] for column in estimate_share(*map(distorted, sides)))
    assert 0.92 < np.mean((low <= q) & (q <= high)) < 0.995
    assert np.median(estimate) == pytest.approx(q, abs=0.03)


@pytest.mark.parametrize(("distance", "fits"), [(0.5, True), (2, False), (-1, False)])
def test_no_share_fits_a_substitute_that_is_not_between_the_reference_and_the_suspect(distance, fits):
    rng = np.random.default_rng(0)
    target = ratios_of(rng, (100,), distance * SHIFTS[0])
    assert estimate_share(target, ratios_of(rng, (100, 15)), own_ratios(rng, (100, 3))).fits[0] == fits


def test_nan_is_refused_and_not_taken_for_evidence():
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="target contains NaN"):
        lr_pvalue(np.full((5, 2), np.nan), [ratios_of(rng, (5, 3))], 99, rng)


@pytest.mark.parametrize("suspect", [0, 1])
def test_the_likeliest_suspect_is_the_one_served(suspect):
    assert (likeliest(ratios_of(np.random.default_rng(0), (20, 100), SHIFTS[suspect])) == suspect).all()


def test_trials_keep_alpha_find_the_substitute_and_estimate_its_share(curves_of, make_pool, make_design):
    rng, prompts = np.random.default_rng(0), 400
    nulls = ratios_of(rng, (prompts, 10)), ratios_of(rng, (prompts, 10))
    ratios = Ratios(nulls[:1], ratios_of(rng, (prompts, 2), SHIFTS[1]), own_ratios(rng, (prompts, 3)))
    pool, design = replace(make_pool(prompts), ratios=ratios), make_design(lr_permutations=99)
    (one,) = curves_of(pool, replace(design, trials=400), seed=0, tests=("lr",))
    assert one.power == pytest.approx([0.05, 1, 1], abs=0.03)
    (both,) = curves_of(replace(pool, ratios=replace(ratios, nulls=nulls)), design, seed=0, tests=("lr",))
    assert both.power[0] <= 0.08
    found = accuracy(Trials(pool, design, seed=0))
    assert found.estimate[:, 1] == pytest.approx([0, 0.5, 1], abs=0.05)
    assert (found.likeliest[1:, 1] == 1).all()
    assert (found.covered[:, 1] > 0.85).all()


def test_trials_accuse_nobody_if_one_honest_precision_explains_the_responses(make_pool, make_design):
    rng = np.random.default_rng(0)
    exact, rounded = ratios_of(rng, (40, 4)), ratios_of(rng, (40, 4), 2 * SHIFTS[0])
    target, design = ratios_of(rng, (40, 2), 1.5 * SHIFTS[0]), make_design(q=(1,), lr_permutations=19)

    def power(*nulls):
        pool = replace(make_pool(), ratios=Ratios(nulls, target, target))
        return (next(lr.margins(Trials(pool, design, seed=0))) > 0).mean()

    assert power(exact, rounded) < 0.05 < 0.9 < power(exact)


def test_the_least_pvalue_counts_each_permutation_once_across_batches(monkeypatch):
    monkeypatch.setattr("samemodel.stats.lr.BATCH_CELLS", 30 * 40)
    assert lr_pvalue(np.ones((30, 1)), [-np.ones((30, 3, 1))], 99, np.random.default_rng(0)) == 1 / 100


def test_its_bets_are_fair_whichever_of_the_responses_is_the_targets():
    values = np.random.default_rng(0).normal(size=(5, 2))
    others = np.array([np.delete(values, place, 0) for place in range(5)])
    observed = Observed({}, np.zeros(5, bool), Ratios((others,), values[:, None], others))
    assert np.exp(lr.log_bets(observed)).mean(0) == pytest.approx(1)
