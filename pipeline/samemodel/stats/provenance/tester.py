"""Algorithms 1 and 2 for one child: which of the candidates, if any, is its parent?"""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from samemodel.stats.provenance.blend import Tops
from samemodel.stats.provenance.comparison import Comparison
from samemodel.stats.provenance.families import family_of
from samemodel.stats.provenance.kinship import Kinship, Sketch
from samemodel.stats.provenance.paper import paper_pvalue
from samemodel.stats.provenance.testers import TESTERS
from samemodel.stats.provenance.tokens import encode
from samemodel.stats.provenance.trials import FirstTokenPool
from samemodel.stats.provenance.verdicts import Verdicts

Tokens = Collection[Any]


@dataclass(frozen=True)
class ProvenanceResult:
    """The outcome of `provenance_test`."""

    statistic: float  # the highest similarity
    pvalue: float  # the smallest alpha that names a parent; 1 if a control or a tie comes first
    parent: str | None
    similarity: dict[str, float]  # every candidate and control, most similar first
    withheld: str | None = None  # the candidate that would be the parent under the paper's tester
    weights: dict[str, float] = field(default_factory=dict)  # each model's, if the tester fits a blend
    evidence: str | None = None  # what named the parent: "weights" or "outputs"
    family: tuple[str, ...] = ()  # with no parent: related models that the evidence cannot choose among
    outputs_parent: str | None = None  # the verdict of the outputs alone
    correlation: dict[str, float] = field(default_factory=dict)  # of the embeddings, the highest first
    kin: tuple[str, ...] = ()  # the models whose embeddings show kinship with the child, the closest first


def provenance_test(
    child: Tokens,
    parents: Mapping[str, Tokens],
    controls: Mapping[str, Tokens] | None = None,
    *,
    alpha: float = 0.05,
    tester: str = "paper",
    child_sketch: Sketch | None = None,
    sketches: Mapping[str, Sketch] | None = None,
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

    With sketches of the embeddings of the child and of every known model, the model whose embeddings are
    nearly the child's is named, whatever the tokens say. If there is none, the tokens still can name one.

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
    tally, blend = comparison.tally, comparison.blends[0][0] if pool.tops else None
    verdicts = TESTERS[tester].judge(comparison).of_candidates(pool.candidate)
    (best,), (pvalue,) = verdicts.best[0], verdicts.pvalue[0]
    hits, winner = tally.hits[0, 0], names[tally.winner.item()]
    parent = names[best] if pvalue <= alpha else None
    family = family_of(blend, names, alpha) if blend else ()
    result = ProvenanceResult(
        statistic=float(hits.max() / size),
        pvalue=float(pvalue),
        parent=parent,
        similarity={names[index]: float(hits[index] / size) for index in np.argsort(-hits, kind="stable")},
        withheld=winner if winner in parents and paper_pvalue(tally).item() <= alpha else None,
        weights=dict(zip(names, blend.weights.tolist(), strict=True)) if blend else {},
        evidence="outputs",
        family=family,
        outputs_parent=parent,
    )
    if child_sketch:
        if missing := [name for name in names if name not in (sketches or {})]:
            raise ValueError(f"The child has a sketch and {missing[0]} has none. Give one for every model.")
        kinship = Kinship.of(child_sketch, [(sketches or {})[name] for name in names])
        verdicts = kinship.decide(verdicts, tally.remote).of_candidates(pool.candidate)
        result = _with_weights(result, kinship, verdicts, names, alpha)
    if result.parent:
        return replace(result, withheld=None, family=())
    return replace(result, evidence=None, family=result.family if set(result.family) & set(parents) else ())


def _with_weights(
    outputs: ProvenanceResult, kinship: Kinship, verdicts: Verdicts, names: list[str], alpha: float
) -> ProvenanceResult:
    correlations, pvalue = kinship.correlations, verdicts.pvalue.item()
    ranked = [
        index for index in np.argsort(-correlations, kind="stable") if not np.isnan(correlations[index])
    ]
    result = replace(
        outputs,
        pvalue=pvalue,
        parent=names[verdicts.best.item()] if pvalue <= alpha else None,
        correlation={names[index]: float(correlations[index]) for index in ranked},
        kin=tuple(names[index] for index in kinship.kin),
    )
    closest = tuple(names[index] for index in kinship.closest)
    if len(closest) == 1:
        return replace(result, evidence="weights", withheld=None, family=())
    return replace(result, family=closest or result.family)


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
