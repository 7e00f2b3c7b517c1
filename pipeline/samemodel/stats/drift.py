"""A watch on one endpoint, with no weights: its first days are the reference for all later ones.

Hosted replies drift a little from day to day, even at temperature 0. So the question is not whether a day
differs from the reference, but whether it differs by more than a tolerance.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
from scipy.sparse import csr_array

from samemodel.stats.dissimilarity import UNKNOWN, dissimilarity_by_prompt
from samemodel.stats.features import Integers, check_lengths, keyed_by_prompt, numbered, word_vectors
from samemodel.stats.intervals import Estimate, Floats
from samemodel.stats.permutation import sequential_pvalue
from samemodel.stats.strata import Strata, shared_strata

TOLERANCE = 0.05  # docs/hosted-evidence.md says how it was chosen
_WINDOWS = (1, 3, 7)  # the last days, pooled: a small change needs more replies than a day has
_HEADROOM = 4  # times the permutations that a look's level needs


@dataclass(frozen=True)
class Day:
    """`replies` counts those to prompts that the reference has. `effect` is the day's distance from it."""

    day: date
    replies: int
    effect: Estimate


@dataclass(frozen=True)
class Alarm:
    """The first alarm: the day on which it was raised, the change's first day, and its size since then."""

    raised: date
    changed: date
    effect: Estimate


@dataclass(frozen=True)
class DriftResult:
    """`can_alarm` says whether any look had enough replies to raise an alarm."""

    reference: tuple[date, ...]
    days: tuple[Day, ...]
    alarm: Alarm | None
    can_alarm: bool
    tolerance: float


def watch_drift(
    texts: Sequence[str],
    prompts: Sequence[Hashable],
    days: Sequence[date],
    *,
    reference_days: int = 3,
    tolerance: float = TOLERANCE,
    alpha: float = 0.05,
    horizon: int = 90,
    seed: int = 0,
) -> DriftResult:
    """Compare each day's replies with the first days' replies to the same prompts.

    A day's size is the Morisita-Horn dissimilarity of words, prompt by prompt. For replies of one token that
    is Σ (p - q)² / Σ (p² + q²), over the prompts and the tokens' frequencies. Where replies are certain, it
    is the share of prompts whose reply changed. All days must have the same token limit.

    Each day brings three looks: at itself, and at the last 3 and the last 7 days pooled. Each look has the
    level alpha / (3 horizon), so that `alpha` bounds false alarms over `horizon` days that have replies. An
    alarm needs two things at that level. The size's lower bound must exceed the tolerance, which is an
    approximate test. And a permutation test must reject, which is exact for an endpoint that never changed.

    Nothing that is said of a day depends on later days, so a day at a call gives what a whole log does.
    """
    check_lengths(texts=texts, prompts=prompts, days=days)
    if reference_days < 1 or horizon < 1 or not 0 <= tolerance < 1 or not 0 < alpha < 1:
        raise ValueError("reference_days and horizon must be at least 1, and tolerance and alpha under 1.")
    calendar = sorted(set(days))
    if len(calendar) <= reference_days:
        return DriftResult(tuple(calendar), (), None, False, tolerance)
    log = _Log(texts, prompts, days, reference_days)
    level = alpha / (horizon * len(_WINDOWS))

    watched, alarm, can_alarm = list[Day](), None, False
    for today in range(reference_days, len(calendar)):
        watched.append(Day(calendar[today], *log.measure(today, today)))
        for first in sorted({max(today + 1 - window, reference_days) for window in _WINDOWS}, reverse=True):
            if alarm:
                break
            rng = np.random.default_rng([seed, first, today])
            exceeds, could_exceed = log.look(first, today, tolerance, level, rng)
            can_alarm |= could_exceed
            if exceeds:
                changed = reference_days + _first_changed(watched, tolerance, log.measure(first, today)[1])
                alarm = Alarm(calendar[today], calendar[changed], log.measure(changed, today)[1])
    return DriftResult(tuple(calendar[:reference_days]), tuple(watched), alarm, can_alarm, tolerance)


class _Log:
    """The replies in the order of their days, which are numbered from 0."""

    def __init__(
        self, texts: Sequence[str], prompts: Sequence[Hashable], days: Sequence[date], reference_days: int
    ) -> None:
        order = sorted(range(len(days)), key=days.__getitem__)
        self.days: Integers = numbered([days[row] for row in order])
        self.prompts = numbered([prompts[row] for row in order])
        self.vectors = word_vectors([texts[row] for row in order])
        self.is_reference = self.days < reference_days

    def measure(self, first: int, last: int) -> tuple[int, Estimate]:
        if not (window := self._window(first, last)):
            return 0, UNKNOWN
        vectors, strata = window
        return int(strata.sides.sum()), dissimilarity_by_prompt(vectors, strata).effect()

    def look(
        self, first: int, last: int, tolerance: float, level: float, rng: np.random.Generator
    ) -> tuple[bool, bool]:
        """Whether these days exceed the tolerance, and whether they could have."""
        if not (window := self._window(first, last)):
            return False, False
        vectors, strata = window
        size = dissimilarity_by_prompt(vectors, strata)
        needed = tolerance + size.margin(level)
        could_exceed = needed < 1 and strata.least_pvalue() <= level
        if not could_exceed or size.value <= needed:
            return False, could_exceed

        def statistic(signs: Floats) -> Floats:
            return np.square(vectors.T @ signs).sum(axis=0)

        observed = float(statistic(strata.signs[:, None])[0]) * (1 - 1e-9)
        pvalue = sequential_pvalue(
            observed, lambda count: statistic(strata.permuted_signs(count, rng)), most=int(_HEADROOM / level)
        )
        return pvalue <= level, True

    def _window(self, first: int, last: int) -> tuple[csr_array, Strata] | None:
        both = np.flatnonzero(self.is_reference | ((first <= self.days) & (self.days <= last)))
        rows, strata = shared_strata(self.prompts[both], ~self.is_reference[both])
        return (keyed_by_prompt(self.vectors[both[rows]], strata.prompts), strata) if len(rows) else None


def _first_changed(days: Sequence[Day], tolerance: float, size: Estimate) -> int:
    """The start of the last run of days that lie, on the whole, nearer to the new size than to none."""
    threshold = max(tolerance, size.value / 2)
    excess = [day.effect.value - threshold if day.effect != UNKNOWN else 0 for day in days]
    return len(days) - 1 - int(np.argmax(np.cumsum(excess[::-1])))
