"""An audit's one sample, and what a test makes of it."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import scipy
from numpy.typing import NDArray

from samemodel.stats.checks import Scores
from samemodel.stats.pool import Ratios

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Sums:
    """Sums over each response's tokens. A response that has no such tokens has a count of 0."""

    values: Scores
    tolerances: Scores  # the most that honest rounding adds to a value, on average
    counts: Scores
    log_bets: Scores  # (n, bets)


@dataclass(frozen=True)
class Replies:
    """One endpoint's, for a test of their wording."""

    texts: NDArray[np.object_]
    prompts: NDArray[np.object_]
    is_cut: Mask  # by a token limit
    scores: Scores  # (replies, columns), under a local model; no columns without one

    def take(self, rows: Mask) -> "Replies":
        return Replies(self.texts[rows], self.prompts[rows], self.is_cut[rows], self.scores[rows])

    def __add__(self, more: "Replies") -> "Replies":
        return Replies(*map(np.concatenate, zip(vars(self).values(), vars(more).values(), strict=True)))


@dataclass(frozen=True)
class Observed:
    """n responses, some of which may be missing. A scorer fills in what it provides."""

    # By name: the references' (n, m) and the target's (n,), which is NaN if it has no references.
    scores: Mapping[str, tuple[Scores, Scores]]
    missing: Mask  # the scores of these responses mean nothing
    ratios: Ratios | None = None
    sums: Mapping[str, Sums] = field(default_factory=dict)
    texts: NDArray[np.str_] | None = None  # equal where prompt and response are both equal
    replies: tuple[Replies, Replies] | None = None  # the target's n, and all of the trusted endpoint's
    # By suspect, each response's `Flips`, or None; and the pairs of tokens that a series has counted.
    flips: Mapping[str, NDArray[np.object_]] = field(default_factory=dict)
    counted_flips: frozenset[str] = frozenset()

    def seed(self, given: int) -> int:
        """From the responses too, so that two audits never share their random draws."""
        texts: list[str] = [] if self.texts is None else self.texts[~self.missing].tolist()
        return zlib.crc32(" ".join([str(given), *texts]).encode())

    def take(self, rows: Mask) -> "Observed":
        ratios = self.ratios
        return replace(
            self,
            scores={name: (theirs[rows], own[rows]) for name, (theirs, own) in self.scores.items()},
            missing=self.missing[rows],
            ratios=ratios
            and Ratios(tuple(null[rows] for null in ratios.nulls), ratios.target[rows], ratios.own[rows]),
            sums={name: Sums(*(x[rows] for x in vars(sums).values())) for name, sums in self.sums.items()},
            texts=None if self.texts is None else self.texts[rows],
            replies=self.replies and (self.replies[0].take(rows), self.replies[1]),
            flips={name: flips[rows] for name, flips in self.flips.items()},
        )


@dataclass(frozen=True)
class Bounds:
    """A p-value over the scores that missing responses could have had.

    Leaving them out would bias a test, since a filter or a fault may depend on the response.
    """

    pvalue: float  # the largest
    least: float

    @classmethod
    def unless_many_miss(cls, pvalue: float, missing: Mask) -> "Bounds":
        """For a test that cannot try the missing responses' scores: over a tenth could hide a rejection."""
        return cls(pvalue, pvalue if missing.sum() <= 0.1 * len(missing) else 0)


@dataclass(frozen=True)
class Effect:
    """How large the difference is, with a 95% interval. It is 0 if there is none."""

    value: float
    low: float
    high: float
    unit: str
    responses: int

    def over_looks(self, looks: int) -> Self:
        """With an interval that holds at all of so many looks, by Bonferroni's correction of Student's."""
        wider, usual = scipy.stats.t.isf([0.025 / looks, 0.025], max(self.responses - 1, 1))
        low, high = (float(self.value + (end - self.value) * wider / usual) for end in (self.low, self.high))
        return replace(self, low=low, high=high)


def mean_with_interval(sums: Scores, counts: Scores) -> tuple[float, float, float]:
    """Σ sums / Σ counts, with Student's 95% interval, for which the responses are the units."""
    mean, n = sums.sum() / counts.sum(), max(len(sums), 2)
    error = np.sqrt(np.square(sums - mean * counts).sum() * n / (n - 1)) / counts.sum()
    half = scipy.stats.t.isf(0.025, n - 1) * error
    return float(mean), float(mean - half), float(mean + half)
