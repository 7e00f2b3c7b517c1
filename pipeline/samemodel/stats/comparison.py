"""The wording test, as an audit runs it against a trusted endpoint's replies."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from samemodel.stats.carriers import Carrier, Quoting, find_carriers
from samemodel.stats.dissimilarity import UNKNOWN, dissimilarity
from samemodel.stats.features import featurize, numbered, word_vectors
from samemodel.stats.hypothesis import REPLIES, Test
from samemodel.stats.intervals import Estimate, Floats
from samemodel.stats.observed import Bounds, Effect, Mask, Observed
from samemodel.stats.strata import Strata, shared_strata
from samemodel.stats.trials import Trials
from samemodel.stats.truncation import equally_truncated
from samemodel.stats.wording import usual_permutations, wording_pvalue

UNIT = "dissimilarity of wording, on a scale of 0 to 1"
_NO_WIDTH = 1e-9


class _Dissimilarity(Effect):
    def over_looks(self, looks: int) -> Self:
        wider = super().over_looks(looks)
        return replace(wider, low=max(wider.low, 0), high=min(wider.high, 1))


@dataclass(frozen=True)
class Wording(Test):
    """A refusal or a blank is a reply like any other here. Only a failure is missing, and it is left out."""

    needs = REPLIES

    @property
    def ranked(self) -> str:
        return "distance"

    def rows(self, observed: Observed) -> Mask:
        return np.full(len(observed.missing), observed.replies is not None)

    def log_bets(self, observed: Observed) -> Floats:
        """A reply with no trusted replies of its own to rank among wins and loses nothing."""
        return np.where(super().rows(observed)[:, None], super().log_bets(observed), 0)

    def bounds(self, observed: Observed, seed: int) -> Bounds:
        texts, strata, scores = as_compared(observed)
        pvalue, rng = 1.0, np.random.default_rng(seed)
        if texts:
            features = featurize(texts)
            pvalue = wording_pvalue(features, strata, usual_permutations(features), rng, scores)
        return Bounds.unless_many_miss(pvalue, observed.missing)

    def least_pvalue(self, extreme: Observed, seed: int) -> float:
        assert extreme.replies
        target, trusted = extreme.replies
        prompts = numbered([*target.prompts, *trusted.prompts])
        rows, strata = shared_strata(prompts, np.arange(len(prompts)) < len(target.prompts))
        return strata.least_pvalue() if len(rows) else 1.0

    def extremes(self, observed: Observed) -> list[Observed]:
        return super().extremes(observed)[:1]

    def effect(self, observed: Observed) -> Effect:
        texts, strata, _ = as_compared(observed)
        found = dissimilarity(word_vectors(texts), strata) if texts else UNKNOWN
        found = with_width(found, texts, strata.prompts.tolist())
        return _Dissimilarity(found.value, found.low, found.high, UNIT, int(strata.sides.sum()))

    def margins(self, trials: Trials) -> Iterator[Floats]:
        raise ValueError("The wording test's trials are drawn from replies, by the hosted experiment.")


def with_width(size: Estimate, texts: Sequence[str], prompts: Sequence[Hashable]) -> Estimate:
    """An interval of no width claims more than any replies can show.

    Where they are certain, a difference could hide in prompts that were not asked: the rule of three bounds
    their share. Where they vary and yet have no words in common, nothing was measured.
    """
    if size.high > _NO_WIDTH:
        return size
    count = len(set(prompts))
    is_certain = len(set(zip(prompts, texts, strict=True))) == count
    return replace(size, high=min(1.0, 3 / count)) if is_certain else UNKNOWN


def carriers_of(observed: Observed, quoting: Quoting) -> tuple[Carrier, ...]:
    texts, strata, _ = as_compared(observed)
    return find_carriers(texts, strata, quoting) if texts else ()


def as_compared(observed: Observed) -> tuple[list[str], Strata, Floats]:
    """The texts and scores of the replies to prompts that both sides answered."""
    assert observed.replies
    target = observed.replies[0].take(~observed.missing)
    both = target + observed.replies[1]
    sides = np.arange(len(both.texts)) < len(target.texts)
    rows, strata = shared_strata(numbered(both.prompts.tolist()), sides)
    columns = both.texts[rows], strata.prompts, strata.sides, both.is_cut[rows]
    texts = equally_truncated(*(column.tolist() for column in columns)) if len(rows) else []
    return texts, strata, both.scores[rows]
