"""Tests that may stop at any query, and a watch over many days. Both multiply the bets of `bets.py`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from samemodel.stats.bets import log_mean, log_wealth, on_ranks
from samemodel.stats.hypothesis import Test
from samemodel.stats.intervals import Floats
from samemodel.stats.observed import Bounds, Mask, Observed
from samemodel.stats.trials import USUAL_Q_VALUES, Trials

HORIZON = 90  # days, over which a series has a false alarm with chance alpha at most


@dataclass(frozen=True)
class Sequential(Test):
    score: str = "surprise"  # the one that other weights raise

    @property
    def ranked(self) -> str:
        return self.score

    def bounds(self, observed: Observed, seed: int) -> Bounds:
        return anytime(log_wealth(self.log_bets(observed)), observed.missing)

    def margins(self, trials: Trials) -> Iterator[Floats]:
        return (path.max(-1) + np.log(trials.design.alpha) for path in self.paths(trials))

    def paths(self, trials: Trials) -> Iterator[Floats]:
        """For each batch, the log of the wealth after each query, shaped (q, trials, n)."""
        design = trials.design
        for batch in trials.batches(USUAL_Q_VALUES * design.n * 12):
            one, two = (batch.samples(*trials.pool.scores(name)) for name in (self.score, "log_rank"))
            honest = on_ranks(one.honest, one.references, two.honest, two.references)
            substitutes = on_ranks(one.substitutes, one.references, two.substitutes, two.references)
            yield log_wealth(np.where(one.substituted[..., None], substitutes, honest))


sequential = Sequential()


def anytime(log_wealths: Floats, missing: Mask) -> Bounds:
    """The p-value that holds whenever one stops: 1 over the most that the wealth has been."""
    pvalue = float(np.exp(-log_wealths.max(initial=0)))
    return Bounds.unless_many_miss(pvalue, missing)


def log_watch(days: Floats, is_new: Sequence[bool] | None = None) -> Floats:
    """After each day, from each day's summed log bets, shaped (..., days, bets).

    R ← (R + 1 / HORIZON) e stakes that much on a change at each day (Shiryaev and Roberts). Adding the
    stakes that are still to come makes it a martingale that starts at 1. A day's further calls, which are not
    new, add no stake.
    """
    found, wealth = [], np.full_like(days[..., 0, :], -np.inf)
    for place, day in enumerate(np.moveaxis(days, -2, 0)):
        staked = np.logaddexp(wealth, -np.log(HORIZON)) if is_new is None or is_new[place] else wealth
        found.append(log_mean(wealth := staked + day))
    return np.stack(found, -1)


def likeliest_change(days: Floats) -> int:
    """The day from which bets would have won most."""
    return int(log_mean(days[::-1].cumsum(0)[::-1]).argmax())


def queries_needed(test: Sequential, trials: Trials) -> Floats:
    """Shaped (q, trials); infinite where n were too few."""
    reached = np.hstack([path >= -np.log(trials.design.alpha) for path in test.paths(trials)])
    return np.where(reached.any(-1), reached.argmax(-1) + 1, np.inf)[:, : trials.design.trials]
