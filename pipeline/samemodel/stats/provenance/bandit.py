"""Algorithm 4, best-arm identification: stop querying the models that have fallen too far behind."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from samemodel.stats.provenance.tokens import Codes, Indices
from samemodel.stats.provenance.verdicts import NO_PARENT


@dataclass(frozen=True)
class Elimination:
    """How successive elimination went for each child."""

    queries: NDArray[np.int64]  # (children, known): prompts that each known model answered
    active: NDArray[np.bool_]  # (children, known): never dropped

    def named(self, budget: int, candidate: NDArray[np.bool_]) -> Indices:
        """Each child's parent, had the queries been held to `budget` prompts a model on average."""
        winner = self.active.argmax(1)
        last_round = (self.queries == self.queries.max(1, keepdims=True)).sum(1)
        # The budget is checked after each round, so the deciding round may overrun it.
        in_time = self.queries.sum(1) - last_round <= budget * len(candidate)
        decided = (self.active.sum(1) == 1) & (len(candidate) > 1)
        return np.where(decided & in_time & candidate[winner], winner, NO_PARENT)

    def mean_queries(self, budget: int) -> float:
        return float(np.minimum(self.queries.mean(1), budget).mean())

    def starved(self, budget: int) -> float:
        """The share of children left undecided because the prompts ran out before the budget did."""
        return float(((self.active.sum(1) > 1) & (self.queries.mean(1) < budget)).mean())


def radius(t: ArrayLike, alpha: float) -> NDArray:
    """U(t, alpha): the confidence radius of each similarity after t >= 1 prompts."""
    t = np.asarray(t, float)
    return np.sqrt(np.log(4 * t**2 / alpha) / (2 * t))


def eliminate(children: Codes, known: Codes, alpha: float, budget: int) -> Elimination:
    """Successive elimination, until one model is left, or the budget or the prompts run out.

    Unlike the printed algorithm, t starts at 1 and the leader is the best of the active models only.
    """
    shape = (len(children), len(known))
    hits, queries, active = np.zeros(shape, np.int32), np.zeros(shape, np.int64), np.ones(shape, bool)
    done = 0
    while done < known.shape[1]:
        undecided = (active.sum(1) > 1) & (queries.sum(1) <= budget * len(known))
        if not undecided.any():
            break
        # A model that is dropped trails by over 2tU hits, so it cannot lead within that many more
        # prompts. A block of that length can therefore be tested at once, with the same result.
        stop = min(done + int(2 * (done + 1) * radius(done + 1, alpha)), known.shape[1])
        t = np.arange(done + 1, stop + 1)
        child, model = np.nonzero(active & undecided[:, None])
        agree = children[child, done:stop] == known[model, done:stop]
        running = agree.cumsum(1, dtype=np.int32) + hits[child, model, None]
        _, starts, counts = np.unique(child, return_index=True, return_counts=True)
        leader = np.stack([group.max(0) for group in np.split(running, starts[1:])])
        behind = running < np.repeat(leader - (2 * t * radius(t, alpha)).astype(np.int32), counts, axis=0)
        dropped = behind.any(1)
        hits[child, model] = running[:, -1]
        active[child, model] = ~dropped
        queries[child, model] = np.where(dropped, t[behind.argmax(1)], stop)
        done = stop
    # The winner is queried only until its last rival is dropped.
    won = active & (active.sum(1, keepdims=True) == 1)
    return Elimination(np.where(won, (queries * ~active).max(1, keepdims=True), queries), active)
