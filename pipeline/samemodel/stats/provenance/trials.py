"""The paper's experiments, as repeated draws from a pool of first tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from samemodel.stats.provenance.agreement import Agreement
from samemodel.stats.provenance.bandit import Elimination, eliminate
from samemodel.stats.provenance.blend import Tops
from samemodel.stats.provenance.comparison import Answers, Comparison
from samemodel.stats.provenance.selection import select_prompts
from samemodel.stats.provenance.testers import TESTERS
from samemodel.stats.provenance.tokens import Codes, Indices
from samemodel.stats.provenance.verdicts import Verdicts


@dataclass(frozen=True)
class FirstTokenPool:
    """Every model's first token after every prompt. The first `parents` known models are candidates.

    Prompts are drawn without replacement, so that each draw is a sample like a fresh one. Repeating
    prompts would double the pool's own noise, and with it the false findings.
    """

    children: Codes
    known: Codes
    parents: int
    tops: Tops | None = None  # if a tester needs them

    @property
    def size(self) -> int:
        return self.known.shape[1]

    @cached_property
    def candidate(self) -> NDArray[np.bool_]:
        return np.arange(len(self.known)) < self.parents

    def among(self, kept: Indices) -> "FirstTokenPool":
        """With only these known models, in ascending order."""
        tops = self.tops and self.tops.among(kept)
        return replace(self, known=self.known[kept], parents=int(self.candidate[kept].sum()), tops=tops)

    def draw(self, size: int, k: int, rng: Generator) -> Indices:
        """`size` prompts, each the best of `k`."""
        return select_prompts(self.known, rng.choice(self.size, size * k, replace=False), k)

    def agreement(self, prompts: Indices) -> Agreement:
        return Agreement.of(self.children.take(prompts, 1), self.known.take(prompts, 1))

    def answers(self, prompts: Indices) -> Answers:
        return Answers(prompts, self.agreement(prompts), self.children, self.tops)

    def judge(self, prompts: Indices, sizes: Sequence[int], tester: str = "paper") -> Verdicts:
        """Algorithm 1 on the first `size` of `prompts`, shaped (sizes, children)."""
        answers = self.answers(prompts)
        verdicts = [TESTERS[tester].judge(Comparison([answers], size)) for size in sizes]
        return Verdicts.join(verdicts).of_candidates(self.candidate)

    def judge_subsets(
        self, size: int, counts: Sequence[int], rng: Generator, tester: str = "paper"
    ) -> Verdicts:
        """Algorithm 1 with only `count` random known models, shaped (counts, children)."""
        answers, verdicts = self.answers(self.draw(size, 1, rng)), []
        for count in counts:
            kept = np.sort(rng.choice(len(self.known), count, replace=False))
            found = TESTERS[tester].judge(Comparison([answers.among(kept)], size))
            verdicts.append(Verdicts(kept[found.best], found.pvalue))
        return Verdicts.join(verdicts).of_candidates(self.candidate)

    def eliminate(self, budget: int, alpha: float, rng: Generator) -> Elimination:
        """Algorithm 4. Two finalists may share the whole budget, if the pool has that many prompts."""
        prompts = self.draw(min(self.size, budget * len(self.known) // 2 + 1), 1, rng)
        return eliminate(self.children.take(prompts, 1), self.known.take(prompts, 1), alpha, budget)


def parent_ranks(hits: NDArray, truth: Indices) -> Indices:
    """Where each listed true parent stands among the known models, from 1. A tie counts against it."""
    hits, truth = hits[truth >= 0], truth[truth >= 0]
    return (hits >= np.take_along_axis(hits, truth[:, None], 1)).sum(1)
