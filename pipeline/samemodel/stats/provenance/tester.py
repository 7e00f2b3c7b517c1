"""Algorithms 1 and 2 for one child: which of the candidates, if any, is its parent?"""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from samemodel.stats.provenance.blend import Tops
from samemodel.stats.provenance.comparison import Comparison
from samemodel.stats.provenance.paper import paper_pvalue
from samemodel.stats.provenance.testers import TESTERS
from samemodel.stats.provenance.tokens import encode
from samemodel.stats.provenance.trials import FirstTokenPool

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
    if tester not in TESTERS:
        raise ValueError(f"tester must be one of {', '.join(TESTERS)}, not {tester!r}.")
    names, size = list(known), len(child)
    pool = _pool(child, list(known.values()), len(parents), tester)
    comparison = Comparison([pool.answers(np.arange(size))], size)
    verdicts = TESTERS[tester].judge(comparison).of_candidates(pool.candidate)
    best, pvalue = names[verdicts.best.item()], verdicts.pvalue.item()
    hits, winner = comparison.tally.hits[0, 0], names[comparison.tally.winner.item()]
    withheld = winner in parents and paper_pvalue(comparison.tally).item() <= alpha < pvalue
    blend = comparison.blends[0][0] if pool.tops else None
    return ProvenanceResult(
        statistic=float(hits.max() / size),
        pvalue=pvalue,
        parent=best if pvalue <= alpha else None,
        similarity={names[index]: float(hits[index] / size) for index in np.argsort(-hits, kind="stable")},
        withheld=winner if withheld else None,
        weights=dict(zip(names, blend.weights.tolist(), strict=True)) if blend else {},
    )


def _pool(child: Tokens, known: list[Tokens], parents: int, tester: str) -> FirstTokenPool:
    has_tops = all(isinstance(answer, Mapping) for tokens in known for answer in tokens)
    needs_tops = TESTERS[tester].top > 1
    if needs_tops and not has_tops:
        raise ValueError(f"The {tester} tester needs each known model's likeliest tokens, with their logits.")
    firsts = [[next(iter(top)) for top in tokens] if has_tops else tokens for tokens in known]
    numbers: dict[Hashable, int] = {}
    codes = encode([child, *firsts], numbers)
    tops = Tops.of(list(map(list, known)), numbers) if needs_tops else None
    return FirstTokenPool(codes[:1], codes[1:], parents, tops)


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
