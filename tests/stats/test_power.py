from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from samemodel.stats.intervals import power_interval
from samemodel.stats.pool import Pool, Ratios


def test_power_climbs_with_q(curves_of, make_pool, make_design):
    for curve in curves_of(make_pool(shift=0.35), make_design(), seed=0):
        none, half, full = curve.power
        assert none < 0.12 < half <= full and full > 0.9
        assert curve.auc == pytest.approx((none + 2 * half + full) / 4)
        assert (curve.ci_low <= curve.power).all() and (curve.power <= curve.ci_high).all()
        assert 0 <= curve.auc_low < curve.auc < curve.auc_high <= 1


def test_false_alarms_stay_at_alpha_and_pooled_ks_is_conservative(curves_of, make_pool, make_design):
    design = make_design(q=(0, 1), trials=3000)
    rut, mmd, ks = curves_of(make_pool(prompts=2000), design, seed=0)
    assert rut.power == pytest.approx(0.05, abs=0.013)
    assert mmd.power == pytest.approx(0.05, abs=0.013)
    assert (ks.power < 0.03).all()


def test_a_result_does_not_depend_on_the_other_tests_or_q_listed(curves_of, make_pool, make_design):
    pool = make_pool(shift=0.2)
    for curve in curves_of(pool, make_design(q=(1, 0.25, 0.5, 0)), seed=3):
        (alone,) = curves_of(pool, make_design(q=(0.5,)), seed=3, tests=(curve.test,))
        assert alone.power[0] == curve.power[2]
        assert (alone.ci_low[0], alone.ci_high[0]) == pytest.approx((curve.ci_low[2], curve.ci_high[2]))


def test_auc_needs_q_from_0_to_1_in_any_order(curves_of, make_pool, make_design):
    pool = make_pool(shift=0.2)
    ordered, shuffled, partial = (
        curves_of(pool, make_design(q=q), seed=0, tests=("rut",))[0]
        for q in [(0, 0.2, 1), (1, 0, 0.2), (0, 0.9)]
    )
    assert ordered.auc == shuffled.auc
    assert np.isnan([partial.auc, partial.auc_low, partial.auc_high]).all()


def test_the_interval_from_a_few_values_of_q_holds_the_auc_from_many(curves_of, make_pool, make_design):
    few, many = (
        curves_of(make_pool(prompts=400, shift=0.5), make_design(q=q), seed=0, tests=("rut",))[0]
        for q in [(0, 0.05, 1), tuple(np.linspace(0, 1, 21))]
    )
    assert few.auc + 0.1 < many.auc < few.auc_high
    assert many.auc_high == pytest.approx(np.trapezoid(many.ci_high, many.q))


@pytest.mark.parametrize("test", ["rut", "mmd", "ks", "combined", "lr", "sequential"])
def test_the_power_at_one_q_does_not_depend_on_the_others(curves_of, make_pool, make_design, test):
    null, target = np.split(np.random.default_rng(0).normal(size=(40, 6, 1)), [4], axis=1)
    pool = replace(make_pool(shift=0.1), ratios=Ratios((null,), target + 0.5, target))
    pool = replace(pool, other_scores={"surprise": (pool.reference_scores, pool.target_scores)})
    alone, among = (
        curves_of(pool, make_design(q=q, lr_permutations=39), seed=0, tests=(test,))[0]
        for q in [(0.5,), (0.5, *np.linspace(0, 1, 11))]
    )
    assert (alone.power[0], alone.ci_high[0]) == (among.power[0], among.ci_high[0])


def test_serving_repeated_prompts_honestly_blinds_only_mmd(curves_of, make_pool, make_design):
    pool, design = make_pool(responses=8, references=28, shift=0.25), make_design(q=(1,), mmd_samples=8)
    constant, unrepeated = (
        {curve.test: curve.power[0] for curve in curves_of(pool, replace(design, routing=routing), 0)}
        for routing in ("constant", "unrepeated")
    )
    assert constant["mmd"] > 0.9 and unrepeated["mmd"] < 0.15
    assert unrepeated["rut"] == constant["rut"] > 0.9


def test_a_model_with_one_answer_to_each_prompt_raises_no_alarm(curves_of, make_pool, make_design):
    pool = make_pool()
    scores = np.arange(40.0)[:, None]
    texts = [["yes"] * 24] * 40, [["yes"] * 4] * 40
    pool = Pool(scores.repeat(24, 1), scores.repeat(4, 1), *texts, pool.prompt_lengths)
    rut, mmd, ks = curves_of(pool, make_design(trials=1000), seed=0)
    assert rut.power == pytest.approx(0.05, abs=0.025)
    assert not mmd.power.any() and not ks.power.any()


def test_intervals_cover_the_power_of_other_pools_where_binomial_ones_do_not(
    curves_of, make_pool, make_design
):
    design = make_design(q=(1,), trials=300)
    curves = [
        curves_of(make_pool(shift=0.08, seed=seed), design, seed, tests=("rut",))[0] for seed in range(30)
    ]
    truth = np.mean([curve.power for curve in curves])
    binomial = [stats.binomtest(round(curve.power[0] * 300), 300).proportion_ci() for curve in curves]
    assert np.mean([curve.ci_low <= truth <= curve.ci_high for curve in curves]) >= 0.85
    assert np.mean([low <= truth <= high for low, high in binomial]) < 0.5


@pytest.mark.parametrize("rejections", [0, 37, 100])
def test_the_interval_from_an_endless_pool_is_wilsons(rejections):
    margins = np.where(np.arange(100) < rejections, 1.0, -1.0)[None]
    resampled = np.random.default_rng(0).normal(size=(1, 32, 16))
    expected = stats.binomtest(rejections, 100).proportion_ci(method="wilson")
    assert np.ravel(power_interval(margins, resampled, share=0)) == pytest.approx(tuple(expected), abs=1e-6)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"n": 41}, "needs 41 prompts"),
        ({"m": 21}, "25 references"),
        ({"alpha": 0.01}, "cannot reach alpha"),
        ({"routing": "short"}, "Unknown routing"),
    ],
)
def test_a_design_that_cannot_run_is_refused(curves_of, make_pool, make_design, changes, message):
    with pytest.raises(ValueError, match=message):
        curves_of(make_pool(), make_design(**changes), seed=0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"target_scores": np.full((40, 4), np.nan)}, "target contains NaN"),
    ],
)
def test_an_inconsistent_pool_is_refused(make_pool, changes, message):
    with pytest.raises(ValueError, match=message):
        replace(make_pool(), **changes)


def test_the_interval_is_told_the_share_of_the_pool_that_a_trial_uses(
    curves_of, make_pool, make_design, monkeypatch
):
    shares = []
    monkeypatch.setattr(
        "samemodel.stats.power.power_interval",
        lambda margins, resampled, share: shares.append(share) or power_interval(margins, resampled, share),
    )
    curves_of(make_pool(prompts=40), make_design(n=8, mmd_samples=4, q=(1,)), seed=0, tests=("rut", "mmd"))
    assert shares == [8 / 40, 2 / 40]
