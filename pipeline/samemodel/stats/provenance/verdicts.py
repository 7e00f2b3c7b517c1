"""What every tester gives."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samemodel.stats.provenance.tokens import Indices

NO_PARENT = -1


@dataclass(frozen=True)
class Verdicts:
    """The likeliest parent and its p-value, shaped (..., children)."""

    best: Indices
    pvalue: NDArray

    @classmethod
    def join(cls, parts: Sequence["Verdicts"]) -> "Verdicts":
        """Along the first axis."""
        best, pvalues = [part.best for part in parts], [part.pvalue for part in parts]
        return cls(np.concatenate(best), np.concatenate(pvalues))

    def of_candidates(self, candidate: NDArray[np.bool_]) -> "Verdicts":
        """A control is never named."""
        return Verdicts(self.best, np.where(candidate[self.best], self.pvalue, 1.0))

    def named(self, alpha: float) -> Indices:
        return np.where(self.pvalue <= alpha, self.best, NO_PARENT)


def stack(verdicts: Sequence[Verdicts], axis: int = 0) -> Verdicts:
    return Verdicts(np.stack([v.best for v in verdicts], axis), np.stack([v.pvalue for v in verdicts], axis))
