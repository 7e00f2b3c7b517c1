"""The test of near ties, which tells a suspect's rounding from any other by greedy text alone.

Where the reference's best tokens nearly tie, any rounding may *flip* the choice. A flip's *lean* is how far
the suspect's logits push toward the token that was served. An honest server knows nothing of the suspect,
whose rounding could as well have gone the other way. So its leans are symmetric about 0, however often it
flips and wherever it is least exact. The suspect's own flips lean its way.
"""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
import scipy
from numpy.random import Generator

from samemodel.stats import permutation
from samemodel.stats.checks import Scores
from samemodel.stats.hypothesis import TOKENS, Test, pvalue_margins
from samemodel.stats.intervals import Floats
from samemodel.stats.observed import Bounds, Effect, Mask, Observed, mean_with_interval
from samemodel.stats.pool import Flips
from samemodel.stats.trials import Trials

NAME = "near_ties"
NEAR = 0.5  # logits by which a token may trail the best, and be in a near tie with it
TOLERANCE = 0.05  # of a lean: two roundings of one model are never quite uncorrelated
_LEAST_SPREAD = 1e-3  # logits; a suspect that is nearer than this pushes nowhere
_STAKES = np.array([0.4, 0.8, 1.6])  # the best is about the mean lean over its variance
_UNKNOWN = 0.0, -2.5, 2.5  # a lean and its interval, which holds any that there can be
_UNIT = "standard deviations by which flips lean toward the suspect"


@dataclass(frozen=True)
class Tie:
    """The reference's likeliest tokens at a place in a response, the best first, and a model's logits."""

    place: int
    tokens: list[int]
    logits: list[float]

    def rival_in(self, response: Sequence[int]) -> int:
        """Which of the tokens was served, if that is a flip. Otherwise 0."""
        served = response[self.place]
        rival = self.tokens.index(served) if served in self.tokens else 0
        return rival if self.logits[0] - self.logits[rival] < NEAR else 0


class Contest(NamedTuple):
    """A near tie, as the reference and a suspect see it."""

    tie: Tie
    theirs: Floats  # the suspect's logits

    @property
    def gaps(self) -> Floats:
        return self.tie.logits[0] - np.array(self.tie.logits)

    @property
    def errors(self) -> Floats:
        """The suspect's logits, less their line of best fit on the reference's.

        So a suspect that shrinks all gaps does not push toward every runner-up.
        """
        return self.theirs - np.polyval(np.polyfit(self.gaps, self.theirs, 1), self.gaps)

    def pair(self, rival: int) -> str:
        return f"{self.tie.tokens[0]} {self.tie.tokens[rival]}"

    def push(self, rival: int) -> float:
        """Toward a rival of the best token, in logits."""
        return float(self.errors[rival] - self.errors[0])

    def lean(self, rival: int) -> float:
        """The push, in units of the usual one at this place."""
        return self.push(rival) / max(np.sqrt(2) * self.errors.std(ddof=2), _LEAST_SPREAD)


def flips_in(response: Sequence[int], found: Iterable[Contest]) -> Flips:
    flips: dict[str, float] = {}
    for contest in found:
        if rival := contest.tie.rival_in(response):
            flips.setdefault(contest.pair(rival), contest.lean(rival))
    return flips


class Dispute(NamedTuple):
    pair: str  # the reference's best token, and the suspect's
    leaves_the_reference: bool


def first_dispute(response: Sequence[int], found: Iterable[Contest]) -> Dispute | None:
    """At the first near tie on which the suspect has another best token. None if there is none."""
    for contest in found:
        if rival := int(contest.theirs.argmax()):
            return Dispute(contest.pair(rival), response[contest.tie.place] != contest.tie.tokens[0])
    return None


def share_ruled_out(disputes: Sequence[Dispute], alpha: float) -> float:
    """Whatever rounding is added to a suspect's, it leaves the reference in half of their disputes or more.

    So its share of the queries is at most twice the Clopper-Pearson bound on that rate.
    A dispute between the same two tokens counts once, as a flip does.
    """
    leaves = dict(reversed(disputes)).values()
    left, stayed = sum(leaves), len(leaves) - sum(leaves)
    return round(min(2 * float(scipy.stats.beta.isf(alpha, left + 1, stayed)), 1), 3) if stayed else 1.0


def most_telling(responses: Sequence[Sequence[Contest]], n: int) -> list[int]:
    """The places of the n responses with a near tie whose push most outweighs its gap, either way.

    The push's sign must not count. If only disputes were chosen, every honest flip would lean too.
    """
    margins = [
        (abs(contest.push(1)) - contest.gaps[1], place, contest.pair(1))
        for place, found in enumerate(responses)
        for contest in found
    ]
    chosen, pairs = dict[int, None](), set[str]()
    for _, place, pair in sorted(margins, reverse=True):
        if pair not in pairs and place not in chosen:  # A pair of tokens counts only once in the test.
            chosen[place] = None
            pairs.add(pair)
    return list(chosen | dict.fromkeys(range(len(responses))))[:n]


def first_leans(responses: Iterable[Flips | None], counted: Set[str] = frozenset()) -> tuple[Floats, Floats]:
    """Each response's sum of leans, and their number. A flip between the same two tokens counts once.

    Greedy replies to equal or similar prompts repeat their flips, which are then no new evidence.
    """
    seen, sums, counts = set(counted), [], []
    for flips in responses:
        leans = [lean for pair, lean in (flips or {}).items() if pair not in seen]
        seen.update(flips or ())
        sums.append(sum(leans))
        counts.append(len(leans))
    return np.array(sums, float), np.array(counts, float)


def scores_of(responses: Iterable[Flips | None], counted: Set[str] = frozenset()) -> Floats:
    sums, counts = first_leans(responses, counted)
    return sums - TOLERANCE * counts


def sign_flip_pvalue(scores: Scores, rng: Generator, most: int = permutation.MOST) -> float:
    """The chance of so large a sum, if each score could as well have had the other sign."""
    if not len(scores := scores[scores != 0]):
        return 1.0
    total = float(scores.sum())
    hoeffding = np.exp(-(max(total, 0) ** 2) / (2 * np.square(scores).sum()))

    def resigned(count: int) -> Floats:
        return scores @ np.sign(rng.random((len(scores), count)) - 0.5)

    return permutation.sequential_pvalue(total, resigned, hoeffding, most)


@dataclass(frozen=True)
class Lean(Effect):
    band: float  # the tolerance, as in the effect of the test of tokens
    flips: int


@dataclass(frozen=True)
class NearTies(Test):
    """A response's score is the sum of its flips' leans, less their tolerance."""

    needs = TOKENS
    sees_the_sampler = False
    suspect: str = ""  # An audit has a test for each. The trials share alpha among all of a pool's.

    def rows(self, observed: Observed) -> Mask:
        return np.array([flips is not None for flips in observed.flips[self.suspect]], bool)

    def bounds(self, observed: Observed, seed: int) -> Bounds:
        pvalue = sign_flip_pvalue(self._scores(observed), np.random.default_rng(seed))
        return Bounds(pvalue, pvalue)

    def log_bets(self, observed: Observed) -> Floats:
        """1 + tanh(λ x) has a mean of 1 for any symmetric x. For a normal one it is the likelihood ratio."""
        return np.log(2) - np.logaddexp(0, -2 * np.outer(self._scores(observed), _STAKES))

    def extremes(self, observed: Observed) -> list[Observed]:
        """Each response has a flip of its own, which leans far."""
        flips = np.array([{str(row): 2.0} for row in range(len(observed.missing))])
        return [replace(observed, flips={self.suspect: flips})]

    def effect(self, observed: Observed) -> Lean:
        sums, counts = first_leans(observed.flips[self.suspect])
        flipped = counts > 0
        value, low, high = (
            mean_with_interval(sums[flipped], counts[flipped]) if flipped.sum() > 1 else _UNKNOWN
        )
        return Lean(value, low, high, _UNIT, len(sums), TOLERANCE, int(counts.sum()))

    def margins(self, trials: Trials) -> Iterator[Floats]:
        design = trials.design
        for batch in replace(trials, design=replace(design, m=0), first=(1, 1)).batches():
            substituted, prompts = batch.substituted[..., 0].tolist(), batch.prompts.tolist()
            # Each q starts from the same random numbers, so that none depends on which others are listed.
            least, seeds = np.ones(batch.substituted.shape[:2]), batch.rng.integers(2**63, size=len(prompts))
            for (q, trial), sides in product(np.ndindex(least.shape), trials.pool.flips):
                served = zip(substituted[q][trial], prompts[trial], strict=True)
                scores = scores_of(sides[side][prompt] for side, prompt in served)
                pvalue = sign_flip_pvalue(scores, np.random.default_rng(seeds[trial]), design.lr_permutations)
                least[q, trial] = min(least.item(q, trial), pvalue)
            yield pvalue_margins(least, design.alpha / len(trials.pool.flips))

    def _scores(self, observed: Observed) -> Floats:
        return scores_of(observed.flips[self.suspect], observed.counted_flips)


near_ties = NearTies()
