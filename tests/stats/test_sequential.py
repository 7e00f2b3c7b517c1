import numpy as np
import pytest

from samemodel.stats.bets import log_wealth
from samemodel.stats.observed import Observed
from samemodel.stats.sequential import HORIZON, likeliest_change, log_watch, sequential


def observed(target, reference, missing=False):
    both = reference, np.asarray(target, float)
    return Observed({"surprise": both, "log_rank": both}, np.broadcast_to(missing, len(target)))


@pytest.mark.parametrize("values", [[0, 1, 2, 3, 4], [0, 0, 0, 1, 1], [0, 0, 0, 0, 7], [3, 3, 3]])
def test_every_bet_is_fair_whatever_the_ties(values):
    others = np.array([np.delete(values, place) for place in range(len(values))], float)
    assert np.exp(sequential.log_bets(observed(values, others))).mean(0) == pytest.approx(1)


def test_a_missing_response_wins_no_more_than_any_could():
    reference = np.tile(np.arange(4.0), (9, 1))
    known = sequential.log_bets(observed(np.arange(-0.5, 4, 0.5), reference))
    assert (sequential.log_bets(observed(np.zeros(9), reference, True)) <= known.min(0) + 1e-12).all()


def bets(shift, shape, rng):
    size = int(np.prod(shape))
    return sequential.log_bets(observed(rng.normal(shift, size=size), rng.normal(size=(size, 9)))).reshape(
        *shape, -1
    )


def test_looking_after_every_query_keeps_alpha_and_a_far_model_stops_soon():
    rng = np.random.default_rng(0)
    assert 0 < (log_wealth(bets(0, (400, 300), rng)).max(1) >= np.log(20)).mean() <= 0.05
    assert np.median((log_wealth(bets(3, (50, 30), rng)) >= np.log(20)).argmax(1)) < 5


def test_a_watch_keeps_alpha_over_its_horizon_and_dates_a_change():
    rng = np.random.default_rng(0)
    honest = bets(0, (300, HORIZON, 5), rng).sum(2)
    assert (log_watch(honest).max(1) >= np.log(20)).mean() <= 0.05
    changed = np.vstack([honest[0, :40], bets(2, (4, 5), rng).sum(1)])
    assert log_watch(changed)[-1] > np.log(20)
    assert likeliest_change(changed) in (39, 40)


def test_days_that_show_nothing_stake_one_share_each():
    assert np.exp(log_watch(np.zeros((3, 2)))) == pytest.approx(np.array([1, 2, 3]) / HORIZON)


def test_further_calls_on_one_day_add_no_stake():
    calls = np.random.default_rng(0).normal(size=(4, 3))
    together = log_watch(np.array([calls[:3].sum(0), calls[3]]))
    assert log_watch(calls, [True, False, False, True])[2:] == pytest.approx(together)
