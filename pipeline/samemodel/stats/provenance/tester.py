"""Algorithms 1 and 2: is the most similar model a candidate, and more similar than every other?"""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from samemodel import choices
from samemodel.stats.provenance.agreement import Agreement, Tally
from samemodel.stats.provenance.guard import ODD_LIMIT, guard_pvalue
from samemodel.stats.provenance.paired import paired_pvalue
from samemodel.stats.provenance.tokens import encode
from samemodel.stats.provenance.weighted import Blend, Tops

NO_PARENT = -1
SMALL_CELL = 5  # the authors' code turns to Fisher's exact test where a cell is under this
_STRICT_GUARD = 0.15

Tokens = Collection[Any]


@dataclass(frozen=True)
class ProvenanceResult:
    """The outcome of `provenance_test`."""

    statistic: float  # the highest similarity
    pvalue: float  # the smallest alpha that names a parent; 1 if a control or a tie comes first
    parent: str | None
    similarity: dict[str, float]  # every candidate and control, most similar first
    withheld: str | None = None  # the candidate that would be the parent under the paper's tester
    weights: dict[str, float] = field(default_factory=dict)  # each model's, under the weighted tester


def provenance_test(
    child: Tokens,
    parents: Mapping[str, Tokens],
    controls: Mapping[str, Tokens] | None = None,
    *,
    alpha: float = 0.05,
    tester: str = "paper",
) -> ProvenanceResult:
    """Test which of `parents`, if any, `child` was derived from.

    Each model is given as its first token after each of the same T prompts. A model's similarity is
    the share of prompts on which it agrees with the child. The most similar model is named if it is in
    `parents` and beats every other model under Holm's correction. This is Algorithm 1 of arXiv:2502.00706;
    with one parent it is Algorithm 2, with the added condition that the parent is the most similar.

    A model in both mappings counts once, as a parent. A tie for the best names nobody, and nor does a
    lone parent, which has nothing to beat. A finding means "clearly the most similar of those listed":
    shared training data can cause that too.

    `tester="paired"` compares models by McNemar's test, which needs fewer prompts, for false parents too.
    `"guarded"` is the paper's tester, but also requires evidence that the winner stands between the child
    and every other model, as a parent does and a sibling need not. Without it the winner is `withheld`.
    `"weighted"` takes, in place of each known model's token, a mapping of its likeliest tokens to their
    logits, the best first. It names the model that screens the others off in predicting the child.

    >>> child = list("abcdefgh" * 10)
    >>> provenance_test(child, {"near": list("abcdefxx" * 10), "far": list("abxxxxxx" * 10)}).parent
    'near'
    """
    known = _known_models(child, parents, controls or {})
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must lie between 0 and 1, not {alpha}.")
    if tester not in choices.TESTERS:
        raise ValueError(f"tester must be one of {', '.join(choices.TESTERS)}, not {tester!r}.")
    has_tops = all(isinstance(each, Mapping) for tokens in known.values() for each in tokens)
    if tester == "weighted" and not has_tops:
        raise ValueError("The weighted tester needs each known model's likeliest tokens, with their logits.")
    firsts = [[next(iter(x)) for x in tokens] if has_tops else tokens for tokens in known.values()]
    codes, names, size = encode([child, *firsts], numbers := dict[Hashable, int]()), list(known), len(child)
    tally = Agreement.of(codes[:1], codes[1:]).tally(size)
    hits, winner, weights = tally.hits[0], tally.winner[0], {}
    if tester == "weighted":
        blend = Tops.of(list(map(list, known.values())), numbers).choices(np.arange(size)).fit(codes[0])
        (best,), (pvalue,) = weighted_verdicts(tally, [blend])
        weights = dict(zip(names, blend.weights.tolist(), strict=True))
    else:
        best, pvalue = winner, TESTERS[tester](tally)[0]
    pvalue = pvalue if names[best] in parents else 1.0
    is_strict = tester in ("guarded", "weighted")
    withheld = is_strict and names[winner] in parents and paper_pvalue(tally)[0] <= alpha < pvalue
    return ProvenanceResult(
        statistic=float(hits[winner] / size),
        pvalue=float(pvalue),
        parent=names[best] if pvalue <= alpha else None,
        similarity={names[index]: float(hits[index] / size) for index in np.argsort(-hits, kind="stable")},
        withheld=names[winner] if withheld else None,
        weights=weights,
    )


def holm_pvalue(hits: NDArray, size: int) -> NDArray:
    """The p-value of naming the most similar model along the last axis."""
    ranked = np.sort(hits, -1)
    if hits.shape[-1] == 1:
        return np.ones(hits.shape[:-1])
    # Two-sided p-values pay for the winner having been picked from the same data.
    pvalues = np.sort(compare_hits(ranked[..., -1:], ranked[..., :-1], size), -1)
    # Holm rejects all m hypotheses just when every p(k) <= alpha / (m - k + 1).
    holm = (pvalues * np.arange(pvalues.shape[-1], 0, -1)).max(-1)
    return np.minimum(holm, 1)


def paper_pvalue(tally: Tally) -> NDArray:
    return holm_pvalue(tally.hits, tally.size)


def guarded_pvalue(tally: Tally, limit: float = ODD_LIMIT) -> NDArray:
    """Both must reject, so the guard can withhold a name but never add one."""
    return np.maximum(paper_pvalue(tally), guard_pvalue(tally, limit))


def weighted_verdicts(tally: Tally, blends: Sequence[Blend]) -> tuple[NDArray, NDArray]:
    """Each child's likeliest parent, and its p-value.

    A near copy leaves its weights ill-determined on few prompts, so a strict guard has half of alpha.
    """
    strict = guarded_pvalue(tally, _STRICT_GUARD)
    fitted = np.array([each.pvalue() for each in blends])
    best = np.where(strict <= fitted, tally.winner, [each.best for each in blends])
    return best, np.minimum(2 * np.minimum(strict, fitted), 1)


# Each gives the p-value of naming the most similar model, were that a candidate.
TESTERS: dict[str, Callable[[Tally], NDArray]] = {
    "paper": paper_pvalue,
    "paired": paired_pvalue,
    "guarded": guarded_pvalue,
}


def compare_hits(more: ArrayLike, fewer: ArrayLike, size: int) -> NDArray:
    """Two-sided p-value that two models' hits out of `size` differ: a pooled z-test, or Fisher's."""
    more, fewer = np.broadcast_arrays(more, fewer)
    total = more + fewer
    with np.errstate(invalid="ignore"):  # 0 / 0 happens only in small cells, which are replaced below
        pvalues = 2 * scipy.special.ndtr((fewer - more) / np.sqrt(total * (1 - total / (2 * size))))
    small = np.minimum(fewer, size - more) < SMALL_CELL
    tables, which = np.unique(more[small] * (size + 1) + fewer[small], return_inverse=True)
    high, low = np.divmod(tables, size + 1)
    # Both samples have one size, so Fisher's distribution is symmetric and its two tails are equal.
    pvalues[small] = np.minimum(2 * scipy.stats.hypergeom.cdf(low, 2 * size, high + low, size), 1)[which]
    return pvalues


def _known_models(
    child: Tokens, parents: Mapping[str, Tokens], controls: Mapping[str, Tokens]
) -> dict[str, Tokens]:
    if not parents:
        raise ValueError("Give at least one candidate parent.")
    if len(child) == 0:
        raise ValueError("The child has no tokens. Give its first token after each prompt.")
    for name, tokens in [*parents.items(), *controls.items()]:
        if len(tokens) != len(child):
            raise ValueError(
                f"{name} has {len(tokens)} tokens and the child {len(child)}: give one a prompt."
            )
        if name in parents and list(tokens) != list(parents[name]):
            raise ValueError(f"{name} has different tokens as a parent and as a control. Rename one.")
    return {**parents, **controls}
