"""Evidence from weights: are a child's input embeddings those of a known model?

Fine-tuning, pruning and merging leave embeddings nearly as they were, and models that were trained apart have
little in common but their seed. So a high correlation shows kinship, though not which model came first.
A low one clears no one: weights can be rotated, and a student can start afresh.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from samemodel.stats.provenance.tokens import Indices
from samemodel.stats.provenance.verdicts import Verdicts

SKETCHED = 256  # tokens of a model
LIMIT = 0.7  # the correlation at which two matrices share half of their variance
LEVEL = 0.001  # of the tests on embeddings, which is all that they add to alpha
_ROUNDING = 1e-4  # of a correlation; saving in bfloat16 or int8 takes off less
_FEWEST = 16  # shared tokens, in each half


@dataclass(frozen=True)
class Sketch:
    tokens: tuple[str, ...]  # as the vocabulary writes them
    rows: NDArray[np.float16]  # (tokens, width)

    @classmethod
    def of(cls, tokens: Sequence[str], rows: NDArray) -> "Sketch":
        """A correlation does not depend on the scale, so one is chosen that float16 can hold."""
        return cls(tuple(tokens), (rows / (np.abs(rows).max() or 1)).astype(np.float16))


def token_correlations(child: Sketch, known: Sketch) -> NDArray:
    """The cosine of each of the child's rows with the known model's, once columns are standardized.

    Columns may have been pruned or permuted. Each of the narrower model's is therefore paired with its best
    match on half of the tokens, and only the other half is scored. Those not scored are NaN.
    """
    places = {token: place for place, token in enumerate(known.tokens)}
    shared = np.flatnonzero([token in places for token in child.tokens])
    tokens = [child.tokens[place] for place in shared]
    scored = np.array([zlib.crc32(token.encode(errors="replace")) % 2 for token in tokens], bool)
    found = np.full(len(child.tokens), np.nan)
    if min(scored.sum(), (~scored).sum()) < _FEWEST:
        return found
    both = child.rows[shared], known.rows[[places[token] for token in tokens]]
    narrow, wide = sorted(both, key=lambda rows: rows.shape[1])
    matches = _standardized(narrow[~scored]).T @ _standardized(wide[~scored])
    partner = np.abs(matches).argmax(1)
    paired = _standardized(wide[scored])[:, partner] * np.sign(matches[np.arange(len(partner)), partner])
    found[shared[scored]] = (_unit(_standardized(narrow[scored]), 1) * _unit(paired, 1)).sum(1)
    return found


@dataclass(frozen=True)
class Kinship:
    """One child's embeddings beside each known model's. Tokens are the independent units of its tests."""

    by_token: NDArray  # (known, tokens), from `token_correlations`

    @classmethod
    def of(cls, child: Sketch, known: Sequence[Sketch]) -> "Kinship":
        return cls(np.stack([token_correlations(child, sketch) for sketch in known]))

    def among(self, kept: Indices) -> "Kinship":
        return Kinship(self.by_token[kept])

    @property
    def correlations(self) -> NDArray:
        """NaN for a model that shares too few tokens with the child."""
        return np.ma.masked_invalid(self.by_token).mean(1).filled(np.nan)

    @property
    def pvalues(self) -> NDArray:
        """That each model's correlation is over the limit, with Bonferroni's correction."""
        return np.minimum([len(self.by_token) * _mean_exceeds(row, LIMIT) for row in self.by_token], 1)

    @property
    def kin(self) -> Indices:
        """The models that are related to the child, the closest first."""
        ranked = np.argsort(-self.correlations, kind="stable")
        return ranked[self.pvalues[ranked] <= LEVEL]

    @property
    def closest(self) -> Indices:
        """The closest of the kin, and any that it does not clearly beat, such as one with equal rows."""
        kin = self.kin
        leads = self.by_token[kin[:1]] - self.by_token[kin]
        return kin[np.array([_mean_exceeds(lead, _ROUNDING) > LEVEL for lead in leads], bool)]

    def decide(self, outputs: Verdicts, remote: NDArray[np.bool_]) -> Verdicts:
        """The child's verdict from both kinds of evidence, given that from its outputs on each draw.

        Outputs choose among kin that tie. Where there are no kin, outputs must claim a student or a
        disguised copy. Those are close to their parent, so the claim fails if the child is `remote`.
        """
        closest = self.closest
        if len(closest) == 1:
            pvalue = self.pvalues[closest[0]]
            return Verdicts(np.full_like(outputs.best, closest[0]), np.full_like(outputs.pvalue, pvalue))
        stands = np.isin(outputs.best, closest) if len(closest) else ~remote
        return Verdicts(outputs.best, np.where(stands, outputs.pvalue, 1.0))


def _mean_exceeds(values: NDArray, limit: float) -> float:
    """The p-value of Student's one-sided test."""
    values = values[~np.isnan(values)]
    if len(values) < _FEWEST:
        return 1.0
    error = max(values.std(ddof=1) / np.sqrt(len(values)), 1e-12)
    return float(scipy.special.stdtr(len(values) - 1, (limit - values.mean()) / error))


def _standardized(rows: NDArray) -> NDArray:
    return _unit(rows - rows.mean(0, dtype=np.float32), 0)


def _unit(vectors: NDArray, axis: int) -> NDArray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=axis, keepdims=True), 1e-12)
