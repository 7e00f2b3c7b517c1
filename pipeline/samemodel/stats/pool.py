"""What Monte Carlo trials draw from, and how each trial is set up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from samemodel.choices import RankFormula, Routing
from samemodel.stats.checks import Scores, as_paired_scores

Flips = Mapping[str, float]  # a greedy response's: by the pair of tokens, the lean toward a suspect


@dataclass(frozen=True)
class Ratios:
    """L = log p_suspect - log p_reference, shaped (prompts, responses, suspects)."""

    nulls: tuple[Scores, ...]  # the first references in each honest precision, the pool's own first
    target: Scores
    own: Scores  # of each suspect's own responses


@dataclass(frozen=True)
class Pool:
    """Cached responses to P prompts: M each from the reference, and R each from the substitute."""

    reference_scores: Scores  # (P, M)
    target_scores: Scores  # (P, R)
    reference_texts: list[list[str]]
    target_texts: list[list[str]]
    prompt_lengths: NDArray[np.integer]  # (P,)
    other_scores: Mapping[str, tuple[Scores, Scores]] = field(default_factory=dict)  # than log rank
    ratios: Ratios | None = None
    # For each suspect: those of the reference's greedy response to each prompt, and of the substitute's.
    flips: Sequence[Sequence[Sequence[Flips]]] = ()

    def __post_init__(self) -> None:
        as_paired_scores(self.target_scores, self.reference_scores, target_ndim=2)

    def scores(self, name: str) -> tuple[Scores, Scores]:
        """The references' and the substitute's."""
        return (self.reference_scores, self.target_scores) if name == "log_rank" else self.other_scores[name]


@dataclass(frozen=True)
class Design:
    """The settings of a set of trials. Every test spends at most `n` target queries on a trial."""

    n: int
    m: int  # references for each prompt
    alpha: float
    q: tuple[float, ...]  # shares of queries that the substitute answers
    trials: int
    rank: RankFormula
    routing: Routing
    mmd_samples: int  # MMD asks each of n // mmd_samples prompts this many times
    permutations: int
    lr_permutations: int = 500
