"""A test of one's own that sees texts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from samemodel.stats.comparison import Wording, as_compared
from samemodel.stats.hypothesis import pvalue_margins
from samemodel.stats.intervals import Floats
from samemodel.stats.observed import Bounds, Observed
from samemodel.stats.pool import Design
from samemodel.stats.trials import Trials

Texts = list[list[str]]  # by prompt


@dataclass(frozen=True)
class TextTest(Wording):
    """Any function (target, reference, rng) -> p-value. An audit gives it what the wording test would get."""

    function: Callable[[Texts, Texts, Generator], float]
    samples: int  # of a trial's n queries, to each prompt

    def repeats(self, design: Design) -> int:
        return self.samples

    def bounds(self, observed: Observed, seed: int) -> Bounds:
        texts, strata, _ = as_compared(observed)
        target: Texts = [[] for _ in strata.sizes]
        reference: Texts = [[] for _ in strata.sizes]
        for text, prompt, is_target in zip(texts, strata.prompts, strata.sides, strict=True):
            (target if is_target else reference)[prompt].append(text)
        pvalue = self.function(target, reference, np.random.default_rng(seed)) if texts else 1.0
        return Bounds.unless_many_miss(pvalue, observed.missing)

    def margins(self, trials: Trials) -> Iterator[Floats]:
        pool = [np.array(texts, object) for texts in (trials.pool.reference_texts, trials.pool.target_texts)]
        for batch in trials.batches():
            references, honest, substitutes = batch.take(*pool)
            pvalues = np.empty(batch.substituted.shape[:2])
            for trial, reference in enumerate(references):
                # Each q starts from the same random numbers, so that none depends on which others are listed.
                seed = batch.rng.integers(2**63)
                for q, substituted in enumerate(batch.substituted[:, trial]):
                    target = np.where(substituted, substitutes[trial], honest[trial])
                    rng = np.random.default_rng(seed)
                    pvalues[q, trial] = self.function(target.tolist(), reference.tolist(), rng)
            yield pvalue_margins(pvalues, trials.design.alpha)
