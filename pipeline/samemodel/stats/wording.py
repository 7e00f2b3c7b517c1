"""The wording test: whether two sets of replies come from one source, with no model."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from samemodel.stats.carriers import Carrier, Quoting, find_carriers
from samemodel.stats.dissimilarity import UNKNOWN, dissimilarity
from samemodel.stats.features import Features, check_lengths, featurize, keyed_by_prompt, numbered
from samemodel.stats.intervals import Estimate, Floats
from samemodel.stats.permutation import sequential_pvalue
from samemodel.stats.strata import Strata, shared_strata
from samemodel.stats.truncation import equally_truncated

_PILOT = 100  # permutations that put the views on one scale
_FEWEST, _MOST, _WORK = 1_999, 19_999, 1e9  # permutations by default, and the multiplications spent on them
_MOST_COLUMNS = 2**15  # of a view


@dataclass(frozen=True)
class WordingResult:
    """`targets`, `references` and `prompts` count what was compared: the prompts that both sides answered."""

    pvalue: float
    least_pvalue: float
    effect: Estimate
    carriers: tuple[Carrier, ...]
    targets: int
    references: int
    prompts: int


def compare_wording(
    texts: Sequence[str],
    prompts: Sequence[Hashable],
    sides: Sequence[bool],
    *,
    is_cut: Sequence[bool] | None = None,
    scores: ArrayLike | None = None,
    quoting: Quoting | None = None,
    permutations: int | None = None,
    seed: int | Generator | None = 0,
) -> WordingResult:
    """Test whether a target's replies and a reference's are worded alike.

    Parameters
    ----------
    texts, prompts, sides : sequences, with one value for each reply
        The reply, a key for its prompt, and true for the target. Replies must be independent: see
        `find_replays`. A prompt may have any number on either side, and one a side is enough.
    is_cut : sequence of bool, optional
        Which replies ran into a token limit. Give it unless both sides had the same limit.
    scores : array_like, shape (replies,) or (replies, columns), optional
        Further numbers, such as a local model's scores. Both sides' must be made in the same way, from
        texts that are `equally_truncated`. NaN stands for none.
    quoting : Quoting, optional
        How common a text must be, to be quoted among the carriers.
    permutations : int, optional
        The most to draw. By default, 19,999 for a few short replies, down to 1,999 for many long ones.
    seed : int or numpy.random.Generator
        Seeds the permutations.

    Notes
    -----
    A view gives each reply a vector x: of its words, its opening, its characters, its opening under its
    own prompt, its length, or its scores. With s a reply's side less its prompt's mean side::

        T = |Σ s x|²

    The sum runs over all prompts, so a habit of wording adds up even with one reply a side. Each view's ∛T is
    standardised to z by pilot permutations, and the statistic is Σ max(z, 0)². Sides are permuted within
    prompts, so the p-value is exact. `least_pvalue` is the least that the counts and permutations allow.

    Examples
    --------
    >>> texts = [f"Sure! It is {n}." for n in range(20)] + [f"It is {n}." for n in range(20)]
    >>> result = compare_wording(texts, [*range(20), *range(20)], [True] * 20 + [False] * 20)
    >>> result.pvalue < 0.001, result.carriers[0].text
    (True, 'Sure')
    """
    columns = None if scores is None else np.asarray(scores, dtype=float)
    check_lengths(texts=texts, prompts=prompts, sides=sides, is_cut=is_cut, scores=columns)
    rows, strata = shared_strata(numbered(prompts), np.array(sides, dtype=bool))
    if not len(rows):
        return WordingResult(1.0, 1.0, UNKNOWN, (), 0, 0, 0)
    compared = equally_truncated(
        [texts[row] for row in rows],
        strata.prompts.tolist(),
        strata.sides.tolist(),
        None if is_cut is None else [is_cut[row] for row in rows],
    )
    features = featurize(compared)
    least = strata.least_pvalue() if any(compared) or columns is not None else 1.0
    if permutations is None:
        permutations = usual_permutations(features)
    rng = np.random.default_rng(seed)
    return WordingResult(
        pvalue=wording_pvalue(
            features, strata, permutations, rng, None if columns is None else columns[rows]
        ),
        least_pvalue=max(least, 1 / (permutations + 1)),
        effect=dissimilarity(features.words, strata),
        carriers=find_carriers(compared, strata, quoting or Quoting()),
        targets=int(strata.sides.sum()),
        references=int((~strata.sides).sum()),
        prompts=len(strata.sizes),
    )


def usual_permutations(features: Features) -> int:
    return int(np.clip(_WORK // (features.words.nnz + features.characters.nnz), _FEWEST, _MOST))


def wording_pvalue(
    features: Features, strata: Strata, permutations: int, rng: Generator, scores: Floats | None = None
) -> float:
    """The p-value of `compare_wording`, for those who test many subsets of the same replies."""
    if permutations < 1:
        raise ValueError(f"permutations must be at least 1, not {permutations}.")
    views = _views(features, strata, scores)

    def roots(signs: Floats) -> Floats:
        single = signs.astype(np.float32)
        return np.cbrt([np.square(view @ single).sum(axis=0, dtype=float) for view in views])

    # The pilot does not see which reply is whose, so the test stays exact.
    pilot = roots(strata.permuted_signs(_PILOT, rng))
    centre, spread = pilot.mean(axis=1, keepdims=True), pilot.std(axis=1, keepdims=True)
    # A view that the sides cannot change varies by rounding alone, which must count for nothing.
    spread = np.maximum(spread, 1e-3 * centre + 1e-2)

    def statistic(signs: Floats) -> Floats:
        return np.square(np.maximum((roots(signs) - centre) / spread, 0)).sum(axis=0)

    # Arrangements that tie may differ by the rounding of single precision.
    observed = float(statistic(strata.signs[:, None])[0]) * (1 - 1e-3) - 1e-3
    pvalue = sequential_pvalue(
        observed, lambda count: statistic(strata.permuted_signs(count, rng)), most=permutations
    )
    return max(pvalue, strata.least_pvalue())


def _views(features: Features, strata: Strata, scores: Floats | None) -> list[csr_array]:
    """Each view's vectors, with one column a reply."""
    views = [
        _commonest(features.words),
        _commonest(features.opening),
        _commonest(features.characters),
        _commonest(keyed_by_prompt(features.opening, strata.prompts)),
        _centred_ranks(features.lengths, strata)[:, None],
    ]
    if scores is not None and scores.size:
        ranks = np.stack([_centred_ranks(column, strata) for column in scores.reshape(len(scores), -1).T], 1)
        views.append(np.hstack([ranks, np.abs(ranks)]))  # a shift, and a change of spread
    return [csr_array(view.T, dtype=np.float32) for view in views]


def _commonest(vectors: csr_array) -> csr_array:
    """Leave out the rarest columns. One that a single reply holds tells nothing, and most are such."""
    counts = np.bincount(vectors.indices, minlength=vectors.shape[1])
    too_rare = np.sort(counts)[-_MOST_COLUMNS] if len(counts) > _MOST_COLUMNS else 1
    return vectors[:, np.flatnonzero(counts > max(too_rare, 1))]


def _centred_ranks(values: ArrayLike, strata: Strata) -> Floats:
    """Each value's rank within its prompt, from -1/2 to 1/2. NaN counts as the greatest value."""
    levels = np.unique(values, return_inverse=True)[1]
    ranks = scipy.stats.rankdata(strata.prompts * len(levels) + levels)
    middles = np.cumsum(strata.sizes) - (strata.sizes - 1) / 2
    return (ranks - middles[strata.prompts]) / strata.sizes[strata.prompts]
