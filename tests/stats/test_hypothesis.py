"""A test decides alike in an audit and in the trials, and tests combine by Bonferroni's rule."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from samemodel.stats.hypothesis import Bonferroni, FunctionTest, bonferroni
from samemodel.stats.ks import ks
from samemodel.stats.observed import Bounds, Observed
from samemodel.stats.rut import rut
from samemodel.stats.surprise import fisher
from samemodel.stats.trials import Samples, Trials


def z_test(target, reference, rng):
    return stats.norm.sf((target - reference.mean(1)).sum() / np.sqrt(reference.var(1, ddof=1).sum()))


def constant(pvalue):
    return FunctionTest(function=lambda *_: pvalue)


SCORE_TESTS = {"rut": rut, "ks": ks, "fisher": fisher, "function": FunctionTest(function=z_test)}


def normal_samples(shifts, n=30, m=4):
    """A trial for each shift of the substitute's scores."""
    rng, shape = np.random.default_rng(0), (len(shifts), n)
    honest, substitutes = rng.normal(size=shape), rng.normal(np.c_[shifts], size=shape)
    return Samples(rng.normal(size=(*shape, m)), honest, substitutes, np.ones((1, *shape), bool), rng)


def served_in(trials, score="log_rank"):
    """The first batch's targets (q, trials, n) and references, looked up in the pool."""
    batch, (reference, target) = next(trials.batches()), trials.pool.scores(score)
    honest, substitutes = (
        reference[batch.prompts, batch.honest[..., 0]],
        target[batch.prompts, batch.substitutes[..., 0]],
    )
    references = np.take_along_axis(reference[batch.prompts], batch.references, -1)
    return np.where(batch.substituted[..., 0], substitutes, honest), references


@pytest.mark.parametrize("name", SCORE_TESTS)
def test_a_margin_is_positive_just_where_the_pvalue_is_at_most_alpha(name):
    test = SCORE_TESTS[name]
    statistics = test.statistic(normal_samples(np.linspace(0, 0.9, 40)))[0]
    pvalues = np.array([test.pvalue(statistic, 30, 4) for statistic in statistics])
    # An alpha just either side of a p-value leaves no room for a critical value that is slightly off.
    for alpha in np.outer(np.sort(pvalues)[[10, 20, 30]], [0.9999, 1.0001]).flat:
        assert list(test.margin(statistics, 30, 4, alpha) > 0) == list(pvalues <= alpha)


@pytest.mark.parametrize(("name", "statistic"), [("ks", 40), ("function", 0.05)])
def test_a_pvalue_that_equals_alpha_rejects(name, statistic):
    test = SCORE_TESTS[name]
    assert test.margin(np.array(statistic), 30, 4, test.pvalue(statistic, 30, 4)) > 0


@pytest.mark.parametrize("name", SCORE_TESTS)
def test_margins_are_in_the_nulls_standard_deviations(name):
    test = SCORE_TESTS[name]
    margins = test.margin(test.statistic(normal_samples(np.zeros(400), m=20)), 30, 20, 0.05)
    assert margins.std() == pytest.approx(1, abs=0.12)


def test_a_functions_margin_is_finite_and_the_difference_of_two_z_scores():
    margins = constant(1).margin(np.array([0, 0.001, 0.5, 1]), 30, 4, 0.05)
    assert margins == pytest.approx([6, 3.0902 - 1.6449, -1.6449, -6], abs=1e-3)


def test_an_audits_pvalue_is_scipys_for_the_named_score():
    rng = np.random.default_rng(0)
    target, reference = rng.normal(0.3, size=30), rng.normal(size=(30, 4))
    scores = {"log_rank": (reference, -target), "mine": (reference, target)}
    bounds = replace(ks, score="mine").bounds(Observed(scores, np.zeros(30, bool)), seed=0)
    assert bounds.least == bounds.pvalue == pytest.approx(stats.ks_2samp(target, reference.ravel()).pvalue)


def test_in_trials_a_function_sees_the_named_score_of_what_was_served(make_pool, make_design):
    rng = np.random.default_rng(0)
    mine = rng.normal(size=(40, 24)), rng.normal(0.6, size=(40, 4))
    trials = Trials(replace(make_pool(), other_scores={"mine": mine}), make_design(q=(0.2, 0.8)), seed=0)
    test = FunctionTest("mine", function=lambda target, reference, _: float(target.sum() < reference[0, 0]))
    served, references = served_in(trials, "mine")
    assert np.array_equal(next(test.margins(trials)) > 0, served.sum(-1) >= references[:, 0, 0])


def test_a_function_gets_new_random_numbers_in_each_trial_and_the_same_at_each_q():
    samples = replace(normal_samples(np.zeros(50)), substituted=np.ones((2, 50, 30), bool))
    first, second = FunctionTest(function=lambda target, reference, rng: rng.random()).statistic(samples)
    assert list(first) == list(second)
    assert stats.kstest(first, "uniform").pvalue > 0.01


def test_a_function_that_writes_to_its_arguments_spoils_no_other_call():
    def centring(target, reference, rng):
        reference -= target[:, None]
        return stats.norm.cdf(reference.mean())

    samples = replace(normal_samples([1.0]), substituted=np.ones((2, 1, 30), bool))
    first, second = FunctionTest(function=centring).statistic(samples)
    assert first == second


@pytest.mark.parametrize("q", [0, 1])
def test_the_papers_rank_formula_reaches_a_lone_test_but_no_combined_one(make_pool, make_design, q):
    """With one reference and no ties its ranks are all 0 or 1, so it rejects every honest target."""
    rng = np.random.default_rng(0)
    reference, target = rng.normal(size=(2, 400, 4))
    pool = replace(make_pool(400, references=4), reference_scores=reference, target_scores=target)
    trials = Trials(pool, make_design(m=1, q=(q,), rank="paper"), seed=0)
    assert (next(rut.margins(trials)) > 0).all()
    assert (next(Bonferroni({"rut": (rut, 1)}).margins(trials)) > 0).mean() < 0.1


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ((0.04, 0.02), (0.5, 0.3), (0.05, 0.025)),
        ((0.4, 0.008), (0.02, 0.01), (0.1, 0.01)),
        ((0.9, 0.4), (0.3, 0.3), (1, 0.5)),
    ],
)
def test_a_combined_pvalue_is_the_least_of_each_over_its_share(first, second, expected):
    found = bonferroni([(Bounds(*second), 0.2), (Bounds(*first), 0.8)])
    assert (found.pvalue, found.least) == pytest.approx(expected)


def test_nested_shares_multiply_and_those_of_a_part_listed_twice_add_up():
    inner = Bonferroni({"rut": (rut, 0.75), "fisher": (fisher, 0.25)})
    flat = Bonferroni.of({"rut": (rut, 0.25), "inner": (inner, 0.5), "ks": (ks, 0.25)})
    assert flat.parts == {"rut": (rut, 0.625), "fisher": (fisher, 0.125), "ks": (ks, 0.25)}


@pytest.mark.parametrize(
    ("first", "second", "rejects"), [(0.039, 1, True), (1, 0.009, True), (0.041, 0.011, False)]
)
def test_a_combination_rejects_where_a_part_does_at_its_share_of_alpha(
    make_pool, make_design, first, second, rejects
):
    combined = Bonferroni({"a": (constant(first), 0.8), "b": (constant(second), 0.2)})
    observed = Observed({"log_rank": (np.zeros((5, 2)), np.zeros(5))}, np.zeros(5, bool))
    assert (combined.bounds(observed, seed=0).pvalue <= 0.05) == rejects
    margins = next(combined.margins(Trials(make_pool(), make_design(q=(1,)), seed=0)))
    assert ((margins > 0) == rejects).all()
