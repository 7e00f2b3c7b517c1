"""Many providers of one model, of which none is trusted: how far apart they are, and which stand out."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.random import Generator

from samemodel.stats.dissimilarity import UNKNOWN, dissimilarity
from samemodel.stats.features import check_lengths, featurize, numbered
from samemodel.stats.intervals import Estimate, Floats
from samemodel.stats.strata import shared_strata
from samemodel.stats.truncation import equally_truncated
from samemodel.stats.wording import wording_pvalue

_HEADROOM = 4  # times the permutations that the strictest of Holm's thresholds needs
_FEWEST_PERMUTATIONS = 1999


@dataclass(frozen=True)
class Pair:
    """`can_differ` says whether the two have enough replies to the same prompts for `differs` to be true."""

    first: str
    second: str
    effect: Estimate
    pvalue: float
    adjusted_pvalue: float
    differs: bool
    can_differ: bool


@dataclass(frozen=True)
class OutlierResult:
    providers: tuple[str, ...]
    pairs: tuple[Pair, ...]
    outliers: tuple[str, ...]

    @property
    def distances(self) -> Floats:
        """The effects as a symmetric matrix, in the order of `providers`. NaN where none can be measured."""
        matrix = np.zeros((len(self.providers), len(self.providers)))
        for pair in self.pairs:
            row, column = self.providers.index(pair.first), self.providers.index(pair.second)
            matrix[row, column] = matrix[column, row] = (
                np.nan if pair.effect == UNKNOWN else pair.effect.value
            )
        return matrix


def find_outliers(
    texts: Sequence[str],
    prompts: Sequence[Hashable],
    providers: Sequence[str],
    *,
    is_cut: Sequence[bool] | None = None,
    alpha: float = 0.05,
    seed: int | Generator | None = 0,
) -> OutlierResult:
    """Compare every two providers by the wording test. An outlier differs from more than half of them all.

    The arguments are those of `compare_wording`, with a name for each reply's provider. Holm's correction
    keeps to `alpha` the chance that any two which serve the same are said to differ. If at least half of the
    providers serve the same, one of these can differ from more than half only by such an error. So `alpha`
    also bounds the chance that any of them is named, whatever the rest serve. Two providers have no outlier.
    """
    check_lengths(texts=texts, prompts=prompts, providers=providers, is_cut=is_cut)
    names = tuple(dict.fromkeys(providers))
    if len(names) < 2:
        raise ValueError("There must be replies from at least 2 providers.")
    features = featurize(equally_truncated(texts, prompts, providers, is_cut))
    prompt_of, provider_of = numbered(prompts), numbered(providers)
    couples = list(combinations(range(len(names)), 2))
    strictest = alpha / len(couples)
    permutations = max(_FEWEST_PERMUTATIONS, int(_HEADROOM / strictest))
    rng = np.random.default_rng(seed)

    def compare(first: int, second: int) -> tuple[Estimate, float, float]:
        both = np.flatnonzero(np.isin(provider_of, [first, second]))
        rows, strata = shared_strata(prompt_of[both], provider_of[both] == first)
        if not len(rows):
            return UNKNOWN, 1.0, 1.0
        compared = features[both[rows]]
        pvalue = wording_pvalue(compared, strata, permutations, rng)
        return dissimilarity(compared.words, strata), pvalue, strata.least_pvalue()

    effects, pvalues, leasts = zip(*(compare(*couple) for couple in couples), strict=True)
    pairs = tuple(
        Pair(names[first], names[second], effect, pvalue, adjusted, adjusted <= alpha, least <= alpha)
        for (first, second), effect, pvalue, adjusted, least in zip(
            couples, effects, pvalues, _holm(pvalues), _holm(leasts), strict=True
        )
    )
    differing = [name for pair in pairs if pair.differs for name in (pair.first, pair.second)]
    return OutlierResult(
        names, pairs, tuple(name for name in names if differing.count(name) > len(names) / 2)
    )


def _holm(pvalues: Sequence[float]) -> list[float]:
    order = np.argsort(pvalues)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.take(pvalues, order) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()
