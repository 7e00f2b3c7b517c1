"""Draws of Monte Carlo trials from a pool: prompts, responses and routing, a batch of trials at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from samemodel.choices import RankFormula
from samemodel.stats.checks import Scores
from samemodel.stats.pool import Design, Pool
from samemodel.stats.routing import servable_responses, thresholds

Indices = NDArray[np.intp]

# The extra trials that measure how far a result would move with another pool: see intervals.py.
RESAMPLED_POOLS = 32
TRIALS_PER_RESAMPLED_POOL = 16

BATCH_CELLS = 2_000_000
# A batch is sized for this many values of q, whatever the run has. The draws depend on its size, and the
# power at one q must not change with the others that are asked for.
USUAL_Q_VALUES = 21


@dataclass(frozen=True)
class Samples:
    """One score in some trials. Each query has an honest answer and a substitute's, and q picks one."""

    references: Scores  # (trials, n, m)
    honest: Scores  # (trials, n)
    substitutes: Scores  # (trials, n)
    substituted: NDArray[np.bool_]  # (q, trials, n)
    rng: Generator
    rank: RankFormula = "exact"

    @classmethod
    def one(cls, target: Scores, reference: Scores, rng: Generator) -> "Samples":
        """An audit is one trial, in which the target answers every query."""
        return cls(reference[None], target[None], target[None], np.ones((1, 1, len(target)), bool), rng)


@dataclass(frozen=True)
class Batch:
    """Some trials' draws, as indices into the pool."""

    prompts: Indices  # (trials, prompts)
    references: Indices  # (trials, prompts, m)
    honest: Indices  # (trials, prompts, repeats): reference responses that are not among `references`
    substitutes: Indices  # (trials, prompts, repeats): target responses
    substituted: NDArray[np.bool_]  # (q, trials, prompts, repeats)
    rng: Generator  # for the test's own randomness

    def take(self, reference: Scores, target: Scores) -> tuple[Scores, Scores, Scores]:
        """From a pool's scores, those of the references, the honest responses and the substitutes."""
        prompts = self.prompts[..., None]
        return (
            reference[prompts, self.references],
            reference[prompts, self.honest],
            target[prompts, self.substitutes],
        )

    def samples(self, reference: Scores, target: Scores, rank: RankFormula = "exact") -> Samples:
        references, honest, substitutes = self.take(reference, target)
        return Samples(
            references, honest[..., 0], substitutes[..., 0], self.substituted[..., 0], self.rng, rank
        )


@dataclass(frozen=True)
class Trials:
    """The design's trials on the pool, followed by the trials on resampled pools."""

    pool: Pool
    design: Design
    seed: int
    repeats: int = 1  # how many of a trial's n queries go to each of its prompts
    first: tuple[int, int] | None = None  # draw from only so many of a prompt's references and responses

    @property
    def prompts(self) -> int:
        """The number of prompts in a trial."""
        return self.design.n // self.repeats

    def batches(self, cells_per_trial: int = 0) -> Iterator[Batch]:
        """Draw the trials. Tests with the same `repeats` get the same draws.

        A test that needs more memory than the draws do gives its `cells_per_trial`, for smaller batches.
        """
        pool, design, rng = self.pool, self.design, np.random.default_rng(self.seed)
        size = len(pool.reference_scores)
        references, responses = self.first or (pool.reference_scores.shape[1], pool.target_scores.shape[1])
        servable = servable_responses(design.routing, pool)
        asked, repeats = self.prompts, self.repeats
        if not 1 <= asked <= size or design.m + repeats > references or repeats > responses:
            raise ValueError(
                f"A trial needs {asked} prompts, each with {design.m + repeats} references and {repeats} "
                f"responses. The pool has {size}, with {references} and {responses}."
            )
        chosen = _draw_prompts(size, asked, design.trials, rng)
        step = max(1, BATCH_CELLS // max(asked * max(references, responses), cells_per_trial))
        for start in range(0, len(chosen), step):
            prompts = chosen[start : start + step]
            order = shuffled_indices((*prompts.shape, references), rng)
            routed = thresholds(design.routing, pool.prompt_lengths, prompts, repeats, rng)
            substitutes = shuffled_indices((*prompts.shape, responses), rng)[..., :repeats]
            honest = order[..., -repeats:]
            servable_now = servable[prompts[..., None], substitutes, honest]
            yield Batch(
                prompts=prompts,
                references=order[..., : design.m],
                honest=honest,
                substitutes=substitutes,
                substituted=np.greater.outer(design.q, routed) & servable_now,
                rng=rng.spawn(1)[0],
            )


def shuffled_indices(shape: tuple[int, ...], rng: Generator) -> Indices:
    """Independent permutations along the last axis. Any slice of one is a draw without replacement."""
    return rng.permuted(np.broadcast_to(np.arange(shape[-1]), shape), axis=-1)


def _draw_prompts(size: int, asked: int, trials: int, rng: Generator) -> Indices:
    sources = [np.arange(size)] * trials
    for _ in range(RESAMPLED_POOLS):
        sources += [rng.integers(size, size=size)] * TRIALS_PER_RESAMPLED_POOL
    return np.array([rng.choice(source, asked, replace=False) for source in sources])
