"""A look after every few queries, until the evidence is in."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from samemodel.auditing.result import Verdict
from samemodel.auditing.schedules.protocol import Claim, Label, Schedule
from samemodel.auditing.scorers.protocol import Evidence
from samemodel.auditing.spool import Spool
from samemodel.inputs.sampling import draw_of
from samemodel.progress import Progress
from samemodel.stats.bets import log_wealth
from samemodel.stats.hypothesis import Test
from samemodel.stats.intervals import Floats
from samemodel.stats.observed import Bounds, Mask, Observed
from samemodel.stats.sequential import anytime

_ENOUGH_TO_FIT = 100  # responses; on fewer, other weights often pass for another temperature


class EarlyStop(Schedule):
    looks_once, remembers = False, False

    def __init__(self, by: Sequence[str], seed: int, progress: Progress):
        self._by, self._seed, self._progress = by, seed, progress
        self._done = self._least = self._looks = 0

    def batches(self, queries: Spool) -> Iterator[Spool]:
        """In a random order, since the first replies to come are the short ones."""
        draws = [(entry.exchange.sample, draw_of(entry.exchange.prompt, self._seed)) for entry in queries]
        queries = queries.take(sorted(range(len(queries)), key=draws.__getitem__))
        self._done, self._least, self._looks = 0, 0, _planned_looks(len(queries))
        while (start := self._done) < len(queries):
            self._progress(
                f"Testing up to {len(queries)} queries, until the evidence is in", start / len(queries)
            )
            self._done = max(_next_look(start), self._least)
            yield queries[start : self._done]

    def groups(self, labels: pd.DataFrame) -> dict[Label | None, float]:
        return open_ended_shares(labels_in(labels, self._by), is_divided=bool(self._by))

    def weigh(self, claims: Sequence[Claim], evidence: Evidence, seed: int) -> list[Bounds]:
        observed, found = evidence.observed, []
        is_copy = pd.Series(observed.texts).duplicated().to_numpy()
        for claim in claims:
            wealth = log_wealth(log_bets(claim, observed, is_copy)) if claim.rows.any() else np.zeros(0)
            found.append(anytime(wealth, observed.missing[claim.rows]))
        return found

    def least(self, test: Test, extreme: Observed, seed: int) -> float:
        return anytime(log_wealth(test.log_bets(extreme)), extreme.missing).pvalue

    def stops(self, verdict: Verdict) -> bool:
        """A rejection that a configuration explains may still be told from it, on more responses."""
        if verdict.rejects and not verdict.verdict and self._done < _ENOUGH_TO_FIT:
            self._least = min(2 * self._done + 4, _ENOUGH_TO_FIT)
            return False
        return verdict.rejects

    def conclude(self, verdict: Verdict) -> Verdict:
        """It stops where the difference seems largest, so an ordinary interval would miss too often."""
        looks = self._looks
        if details := verdict.details:
            details = replace(
                details,
                groups=[replace(group, effect=group.effect.over_looks(looks)) for group in details.groups],
                effects={kind: effect.over_looks(looks) for kind, effect in details.effects.items()},
                leans={suspect: lean.over_looks(looks) for suspect, lean in details.leans.items()},
            )
        return replace(verdict, effect=verdict.effect and verdict.effect.over_looks(looks), details=details)


def _next_look(done: int) -> int:
    return done + max(2, done // 5)


def _planned_looks(queries: int) -> int:
    done = looks = 0
    while done < queries:
        done, looks = _next_look(done), looks + 1
    return looks


def log_bets(claim: Claim, observed: Observed, is_copy: Mask) -> Floats:
    """A text that its prompt got before may come from a cache, so it can lose a bet and never win one."""
    bets = claim.test.log_bets(observed.take(claim.rows))
    return np.where(is_copy[claim.rows, None], np.minimum(bets, 0), bets)


def labels_in(labels: pd.DataFrame, by: Sequence[str]) -> list[Label]:
    """In the order in which they first come."""
    return list(
        dict.fromkeys(label for row in labels[list(by)].to_numpy() for label in zip(by, row, strict=True))
    )


def open_ended_shares(found: Iterable[Label], *, is_divided: bool) -> dict[Label | None, float]:
    """More groups may come, so the j-th has 1 / (j (j + 1)) of their half of alpha."""
    return {None: 0.5 if is_divided else 1} | {x: 0.5 / (j * (j + 1)) for j, x in enumerate(found, start=1)}
