"""A test, defined once. An audit runs it on one sample, and the Monte Carlo trials on thousands."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass, replace
from typing import ClassVar

import numpy as np
import scipy  # loads its modules on first use, which keeps this package quick to import
from numpy.random import Generator

from samemodel.stats import bets
from samemodel.stats.checks import Scores
from samemodel.stats.intervals import Floats
from samemodel.stats.observed import Bounds, Effect, Mask, Observed, mean_with_interval
from samemodel.stats.pool import Design
from samemodel.stats.trials import Samples, Trials

# What a test may need of a scorer, in the words of a refusal.
REFERENCES = "references that a model has scored"
REPLIES = "the replies of a trusted endpoint"
SUSPECTS = "a suspect"
TOKENS = "the reference's own weights"


class Test(ABC):
    needs: ClassVar[str] = REFERENCES  # of an audit's scorer
    sees_the_sampler: ClassVar[bool] = True  # another serving configuration could make it reject

    @abstractmethod
    def bounds(self, observed: Observed, seed: int) -> Bounds:
        """The p-value of one audit."""

    @abstractmethod
    def margins(self, trials: Trials) -> Iterator[Floats]:
        """For each batch, the statistic minus its critical value, shaped (q, trials).

        A positive margin rejects, and its size tells the intervals how close the call was.
        """

    def repeats(self, design: Design) -> int:
        """How many of its n queries go to each prompt."""
        return 1

    # The rest is what an audit asks beside the p-value. As written here, it is for a test of ranks.

    @property
    def ranked(self) -> str:
        """The score whose ranks stand for the test."""
        return "log_rank"

    def rows(self, observed: Observed) -> Mask:
        """The responses that it applies to."""
        return ~np.isnan(observed.scores[self.ranked][1])

    def log_bets(self, observed: Observed) -> Floats:
        """Its form for a schedule that looks more than once. A missing response loses as much as any."""
        (first, target), (second, log_rank) = observed.scores[self.ranked], observed.scores["log_rank"]
        lowest = np.full_like(target, -np.inf)
        worst = [bets.on_ranks(lowest, first, end, second) for end in (lowest, -lowest)]
        known = bets.on_ranks(target, first, log_rank, second)
        return np.where(observed.missing[:, None], np.minimum(*worst), known)

    def extremes(self, observed: Observed) -> list[Observed]:
        """The most telling samples of this size. If none of them rejects, the test cannot."""
        references = {name: theirs for name, (theirs, _) in observed.scores.items()}
        return [
            replace(observed, scores={name: (x, end(x, 1) + step) for name, x in references.items()})
            for end, step in ((np.max, 1), (np.min, -1))
        ]

    def least_pvalue(self, extreme: Observed, seed: int) -> float:
        return self.bounds(extreme, seed).pvalue

    def effect(self, observed: Observed) -> Effect:
        """Of a sample with no missing response."""
        references, target = observed.scores[self.ranked]
        shifts = np.sign(target[:, None] - references).mean(1) / 2
        return Effect(*mean_with_interval(shifts, np.ones(len(shifts))), rank_unit(self.ranked), len(shifts))


def rank_unit(score: str) -> str:
    return f"shift in the mean rank of {score.replace('_', ' ')}, on a scale of 0 to 1"


@dataclass(frozen=True)
class ScoreTest(Test):
    """A test that sees one score of each response."""

    score: str = "log_rank"

    @property
    def ranked(self) -> str:
        return self.score

    @abstractmethod
    def statistic(self, samples: Samples) -> Floats:
        """Shaped (q, trials)."""

    @abstractmethod
    def pvalue(self, statistic: float, n: int, m: int) -> float: ...

    @abstractmethod
    def margin(self, statistic: Floats, n: int, m: int, alpha: float) -> Floats:
        """Positive just where p <= alpha, and in about the null's standard deviations."""

    def __call__(self, target: Scores, reference: Scores, rng: Generator) -> float:
        return self.pvalue(self.statistic(Samples.one(target, reference, rng)).item(), *reference.shape)

    def bounds(self, observed: Observed, seed: int) -> Bounds:
        """Missing scores go below every reference, above, both by turns, and at the median.

        Those hold the extremes of any test whose p-value moves one way with each score.
        """
        (reference, target), missing = observed.scores[self.score], observed.missing
        low, high = reference.min(1) - 1, reference.max(1) + 1
        fillings = [low, high, np.where(missing.cumsum() % 2, low, high), np.median(reference, 1)]
        found = [
            self(np.where(missing, filling, target), reference, np.random.default_rng(seed))
            for filling in fillings[: None if missing.any() else 1]
        ]
        return Bounds(max(found), min(found))

    def margins(self, trials: Trials) -> Iterator[Floats]:
        design = trials.design
        for batch in trials.batches():
            statistic = self.statistic(batch.samples(*trials.pool.scores(self.score), design.rank))
            yield self.margin(statistic, design.n, design.m, design.alpha)


@dataclass(frozen=True, kw_only=True)
class FunctionTest(ScoreTest):
    """Any function (target (n,), reference (n, m), rng) -> p-value, called once for each sample."""

    function: Callable[[Scores, Scores, Generator], float]

    def statistic(self, samples: Samples) -> Floats:
        pvalues = np.empty(samples.substituted.shape[:2])
        served = np.where(samples.substituted, samples.substitutes, samples.honest)
        for trial, reference in enumerate(samples.references):
            # Each q starts from the same random numbers, so that none depends on which others are listed.
            seed = samples.rng.integers(2**63)
            for q, target in enumerate(served[:, trial]):
                pvalues[q, trial] = self.function(target, reference.copy(), np.random.default_rng(seed))
        return pvalues

    def pvalue(self, statistic: float, n: int, m: int) -> float:
        return statistic

    def margin(self, statistic: Floats, n: int, m: int, alpha: float) -> Floats:
        return pvalue_margins(statistic, alpha)


def pvalue_margins(pvalues: Floats, alpha: float) -> Floats:
    """The margins of a test that gives only p-values, as normal deviates."""
    distance = np.abs(scipy.special.ndtri(alpha) - scipy.special.ndtri(pvalues)).clip(1e-9, 6)
    return np.where(pvalues <= alpha, distance, -distance)


@dataclass(frozen=True)
class Bonferroni(Test):
    """Rejects if any part does at its share of alpha, which is valid however they depend on each other."""

    parts: Mapping[str, tuple[Test, float]]  # by name, each with its share; the shares sum to 1

    @classmethod
    def of(cls, parts: Mapping[str, tuple[Test, float]]) -> "Bonferroni":
        """A part that has parts of its own hands its share on to them."""
        flat: dict[str, tuple[Test, float]] = {}
        for name, (test, share) in parts.items():
            for inner, (leaf, part) in (test.parts if isinstance(test, cls) else {name: (test, 1)}).items():
                flat[inner] = leaf, share * part + flat.get(inner, (leaf, 0))[1]
        return cls(flat)

    def bounds(self, observed: Observed, seed: int) -> Bounds:
        return bonferroni([(test.bounds(observed, seed), share) for test, share in self.parts.values()])

    def margins(self, trials: Trials) -> Iterator[Floats]:
        design = trials.design
        for batch in trials.batches():
            found = []
            for test, share in self.parts.values():
                assert isinstance(test, ScoreTest)  # the others draw their trials in ways of their own
                statistic = test.statistic(batch.samples(*trials.pool.scores(test.score), "exact"))
                found.append(test.margin(statistic, design.n, design.m, share * design.alpha))
            yield np.max(found, axis=0)


def bonferroni(found: Iterable[tuple[Bounds, float]]) -> Bounds:
    """The least of some p-values, each divided by its share of alpha."""
    scaled = [np.divide(astuple(bounds), share) for bounds, share in found]
    return Bounds(*np.min([np.ones(2), *scaled], axis=0).tolist())
