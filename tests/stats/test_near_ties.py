"""The test of near ties, on simulated logits whose errors are known."""

from itertools import product

import numpy as np
import pytest

from samemodel.stats import near_ties
from samemodel.stats.bets import log_wealth
from samemodel.stats.near_ties import Contest, NearTies, Tie
from samemodel.stats.observed import Observed

TEST, ERROR = NearTies("suspect"), 0.07


def response(rng, *, served=0.0, shrink=1.0, noise=1.0, ties=3):
    """The server has a share `served` of the suspect's errors. Both err most at the same places."""
    tokens, contests = [], []
    for place in range(ties):
        logits = -np.array([0, rng.uniform(0, 0.3), *np.sort(rng.uniform(0.6, 6, 6))])
        errors, own = ERROR * rng.lognormal(sigma=0.5) * rng.normal(size=(2, 8))
        tie = Tie(place, rng.integers(10**6, size=8).tolist(), logits.tolist())
        contests.append(Contest(tie, shrink * logits + errors))
        tokens.append(tie.tokens[np.argmax(logits + served * errors + noise * own)])
    return tokens, contests


def observed(responses):
    flips = np.array([near_ties.flips_in(*row) for row in responses])
    return Observed({}, np.zeros(len(flips), bool), flips={"suspect": flips})


def lean_of(responses):
    return TEST.effect(observed(responses))


@pytest.mark.parametrize("honest", [{}, {"noise": 5}, {"shrink": 0.5}, {"shrink": 1.5}])
def test_honest_flips_lean_no_way_however_many_and_whatever_the_suspect_does_to_the_gaps(honest):
    rng = np.random.default_rng(0)
    lean = lean_of([response(rng, **honest) for _ in range(1500)])
    assert lean.flips > 400
    assert -0.15 < lean.low < 0 < lean.high < 0.15


def test_the_suspects_own_flips_lean_its_way():
    rng = np.random.default_rng(0)
    sample = observed([response(rng, served=1) for _ in range(80)])
    assert (TEST.bounds(sample, 0).pvalue < 0.001, TEST.effect(sample).low > 0.4) == (True, True)
    assert log_wealth(TEST.log_bets(sample)).max() > np.log(1000)


def test_a_server_that_never_flips_gives_no_evidence():
    rng = np.random.default_rng(0)
    sample = observed([response(rng, noise=0) for _ in range(20)])
    assert (TEST.bounds(sample, 0).pvalue, TEST.effect(sample).flips) == (1, 0)
    assert not TEST.log_bets(sample).any()


def test_the_p_value_is_that_of_every_choice_of_signs():
    scores = np.array([1.2, 0, 0.4, -0.7, 0.9, 1.5, 0.3, -0.1, 0.8])
    sums = np.array(list(product([-1, 1], repeat=len(scores)))) @ scores
    found = near_ties.sign_flip_pvalue(scores, np.random.default_rng(0))
    assert found == pytest.approx(np.mean(sums >= scores.sum() - 1e-9), rel=0.2)


def test_a_bet_wins_on_one_sign_what_it_loses_on_the_other():
    leans = near_ties.TOLERANCE + np.array([0.8, -0.8])
    flips = np.array([{"1 2": leans[0]}, {"3 4": leans[1]}])
    bets = TEST.log_bets(Observed({}, np.zeros(2, bool), flips={"suspect": flips}))
    assert np.exp(bets).mean(0) == pytest.approx(1)


def test_a_flip_that_repeats_is_no_new_evidence():
    flips = {"suspect": np.array([{"1 2": 2.0}] * 50)}
    sample = Observed({}, np.zeros(50, bool), flips=flips)
    assert (TEST.bounds(sample, 0).pvalue > 0.4, TEST.effect(sample).flips) == (True, 1)
    later = Observed({}, np.zeros(50, bool), flips=flips, counted_flips=frozenset({"1 2"}))
    assert not TEST.log_bets(later).any()


def test_chosen_prompts_flip_more_often_and_honest_flips_still_lean_no_way():
    rng = np.random.default_rng(0)
    pool = [response(rng, ties=1) for _ in range(5000)]
    chosen = lean_of([pool[place] for place in near_ties.most_telling([row[1] for row in pool], 500)])
    assert chosen.flips > 1.5 * lean_of(pool[:500]).flips
    assert chosen.low < 0 < chosen.high
    # This is why the choice must be blind to the sign of the push.
    assert lean_of([row for row in pool if row[1][0].theirs.argmax()]).low > 0.5


@pytest.mark.parametrize("q", [0, 0.5, 1])
def test_the_share_that_is_ruled_out_lies_above_the_true_one(q):
    rng = np.random.default_rng(0)
    responses = [response(rng, served=float(row < 600 * q), noise=3 * (row < 600 * q)) for row in range(600)]
    disputes = [near_ties.first_dispute(*row) for row in responses]
    assert q <= near_ties.share_ruled_out(list(filter(None, disputes)), 0.05) <= q + 0.25


def test_one_dispute_rules_nothing_out_however_often_it_is_repeated():
    assert near_ties.share_ruled_out([near_ties.Dispute("1 2", False)] * 40, 0.05) == 1
