from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from samemodel.stats import rank_uniformity_test
from samemodel.stats.observed import Observed
from samemodel.stats.routing import servable_responses
from samemodel.stats.scores import ScoredTokens, surprise
from samemodel.stats.surprise import fisher
from samemodel.stats.trials import Trials


def test_the_p_value_is_fishers():
    scores = np.random.default_rng(0).random((30, 6))
    ranks = rank_uniformity_test(scores[:, 0], scores[:, 1:], seed=1).ranks
    assert fisher(scores[:, 0], scores[:, 1:], np.random.default_rng(1)) == pytest.approx(
        stats.combine_pvalues(1 - ranks).pvalue
    )


def test_a_models_own_tokens_surprise_it_by_nothing_on_average():
    chances = np.array([0.7, 0.2, 0.1])
    singly = [
        surprise(ScoredTokens(*np.array([[0], [1], [np.log(chance)], [stats.entropy(chances)]])))
        for chance in chances
    ]
    assert singly[2] > 0
    assert chances @ singly == pytest.approx(0, abs=1e-12)


def test_the_bounds_hold_the_complete_p_value_whichever_responses_are_missing():
    rng = np.random.default_rng(0)
    target, reference = rng.integers(5, size=40).astype(float), rng.integers(5, size=(40, 6)).astype(float)
    whole = fisher.bounds(Observed({"log_rank": (reference, target)}, np.zeros(40, bool)), seed=0)
    assert whole.least == whole.pvalue
    for missing in target == 0, target == 4, rng.random(40) < 0.2:
        bounds = fisher.bounds(Observed({"log_rank": (reference, target * ~missing)}, missing), seed=0)
        assert bounds.least <= whole.pvalue <= bounds.pvalue
        assert bounds.least < bounds.pvalue


@pytest.mark.parametrize(("shift", "more_surprise"), [(0.3, 0), (0, 1.5)])
def test_either_score_can_reject_and_together_they_keep_alpha(
    curves_of, make_pool, make_design, shift, more_surprise
):
    rng = np.random.default_rng(1)
    scores = rng.normal(size=(600, 24)), rng.normal(more_surprise, size=(600, 4))
    pool = replace(make_pool(600, shift=shift), other_scores={"surprise": scores})
    (curve,) = curves_of(pool, make_design(trials=1500, q=(0, 1)), seed=0, tests=("combined",))
    assert curve.power == pytest.approx([0.05, 1], abs=0.015)


def test_ordinary_routing_serves_no_response_that_ranks_high(make_pool, make_design):
    pool = make_pool(shift=0.3)
    assert 0.2 < servable_responses("ordinary", pool).mean() < 0.8
    batch = next(Trials(pool, make_design(routing="ordinary", q=(1,)), seed=0).batches())
    scores = batch.take(pool.reference_scores, pool.target_scores)[2]
    below = (pool.reference_scores[batch.prompts] < scores).mean(-1, keepdims=True)
    assert below[batch.substituted[0]].max() < 0.9 < below.max()


def test_matched_routing_serves_a_substitute_and_leaves_rut_almost_blind(curves_of, make_pool, make_design):
    pool = make_pool(600, shift=0.3)
    assert 0.1 < servable_responses("matched", pool).mean() < 0.3
    constant, matched = (
        curves_of(pool, make_design(routing=routing, q=(1,)), seed=0, tests=("rut",))[0].power[0]
        for routing in ("constant", "matched")
    )
    assert matched < 0.1 < 0.9 < constant
