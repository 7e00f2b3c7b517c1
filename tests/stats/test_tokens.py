import numpy as np
import pytest
import scipy

from samemodel.stats import tokens
from samemodel.stats.observed import mean_with_interval
from samemodel.stats.scores import ScoredTokens


def drawn(logits, served, rng):
    """Tokens from the served logits, scored under the reference's."""
    log_probs = scipy.special.log_softmax(logits, -1)
    chosen = (served + rng.gumbel(size=served.shape)).argmax(-1)
    own = np.take_along_axis(log_probs, chosen[:, None], 1)
    return ScoredTokens(
        chosen, 1 + (log_probs > own).sum(1), own[:, 0], -(np.exp(log_probs) * log_probs).sum(1)
    )


def test_honest_tokens_have_no_excess_and_other_weights_have_some():
    rng = np.random.default_rng(0)
    logits = 3 * rng.normal(size=(40_000, 20))
    assert tokens.excesses(drawn(logits, logits, rng)).mean() == pytest.approx(0, abs=0.015)
    assert tokens.excesses(drawn(logits, logits + rng.normal(size=logits.shape), rng)).mean() > 0.15


def test_an_impossible_token_counts_as_one_nat_and_a_rare_one_in_full():
    response = ScoredTokens(np.zeros(3), np.array([50, 5000, 9]), np.array([-14, -14, -np.inf]), np.ones(3))
    assert tokens.excesses(response).tolist() == [1, 13, 1]


def test_the_p_value_is_students_but_never_under_that_of_the_signs():
    scores = np.random.default_rng(0).normal(0.3, size=50)
    assert tokens.above_zero(scores) == pytest.approx(
        scipy.stats.ttest_1samp(scores, 0, alternative="greater").pvalue
    )
    assert tokens.above_zero(np.ones(3)) == 1 / 8


def test_copies_from_a_cache_add_no_evidence():
    scores = np.random.default_rng(0).normal(0.2, size=30)
    copied = tokens.above_zero(np.tile(scores, 5), np.tile(np.arange(30), 5))
    assert copied == pytest.approx(tokens.above_zero(scores))


def test_bets_on_honest_tokens_are_fair_and_those_on_other_weights_win():
    rng = np.random.default_rng(0)
    logits = 3 * rng.normal(size=(40_000, 20))
    honest, other = (
        np.array([tokens.log_bets(x, 0) for x in tokens.excesses(drawn(logits, served, rng)).reshape(-1, 4)])
        for served in (logits, logits + rng.normal(size=logits.shape))
    )
    assert np.exp(honest).mean(0) == pytest.approx(1, abs=0.01)
    assert other.sum(0).min() > 100


def test_with_equal_lengths_the_effects_interval_is_students():
    sums = np.random.default_rng(0).normal(size=30)
    expected = scipy.stats.ttest_1samp(sums / 10, 0).confidence_interval()
    assert mean_with_interval(sums, np.full(30, 10))[1:] == pytest.approx(expected)


@pytest.mark.parametrize("q", [0, 0.1, 0.5])
def test_the_bound_covers_the_true_share_and_says_something(q):
    rng = np.random.default_rng(0)
    ratios = rng.normal(np.where(rng.random((100, 100)) < q, 2, -2), 2)
    bounds = np.array([tokens.share_ruled_out(sample, 0.05) for sample in ratios])
    assert (bounds > q).mean() >= 0.95
    assert np.median(bounds) < q + 0.25
