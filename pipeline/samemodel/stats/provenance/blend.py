"""Which blend of the known models' distributions predicts the child's token?

The model is a conditional logit, P(v) ∝ exp Σₖ wₖ log pₖ(v). A child has what it shares with the others by
way of its parent, which so leaves no weight to the parent's own relatives. A sibling learnt from the data for
itself, and every model that learnt from like data helps to predict it.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from samemodel.stats.provenance.tokens import Codes, Indices

_CHOICES, _OF_EACH = 12, 3  # tokens at a prompt; of each model's likeliest, from which they are taken
_UNLISTED = 1  # logits below the last token that a model lists
_ABSENT = -1
_RIDGE = 0.1  # keeps the weights finite where one model is never wrong
_FEWEST = 30  # prompts, for the normal approximation


@dataclass(frozen=True)
class Tops:
    """The known models' likeliest first tokens, shaped (known, prompts, places)."""

    codes: Codes
    logits: NDArray

    @classmethod
    def of(cls, known: Sequence[Sequence[Mapping[str, float]]], numbers: dict[Hashable, int]) -> "Tops":
        """`numbers` has each token's code, and gets the new ones."""
        shape = len(known), len(known[0]), max(len(top) for tops in known for top in tops)
        codes, logits = np.full(shape, _ABSENT, np.int32), np.zeros(shape, np.float32)
        for model, prompt in np.ndindex(shape[:2]):
            top = known[model][prompt]
            codes[model, prompt, : len(top)] = [numbers.setdefault(token, len(numbers)) for token in top]
            logits[model, prompt] = [*top.values(), *[min(top.values())] * (shape[2] - len(top))]
        return cls(codes, logits)

    def among(self, kept: Indices) -> "Tops":
        return Tops(self.codes[kept], self.logits[kept])

    def choices(self, prompts: Indices) -> "Choices":
        """They depend on the known models alone, so leaving out the child's other tokens biases nothing."""
        codes, logits = self.codes[:, prompts], self.logits[:, prompts]
        offered = codes[..., :_OF_EACH].transpose(1, 2, 0).reshape(len(prompts), -1)
        repeats = np.tril(offered[:, :, None] == offered[:, None], -1).any(-1)
        first = np.argsort(repeats, 1, kind="stable")[:, :_CHOICES]
        tokens = np.take_along_axis(np.where(repeats, _ABSENT, offered), first, 1)
        floors = logits.min(-1, keepdims=True) - _UNLISTED
        found = [
            np.where(tokens[..., None] == own[:, None], values[:, None], floor[:, None]).max(-1)
            for own, values, floor in zip(codes, logits, floors, strict=True)
        ]
        return Choices(tokens, np.stack(found, -1).astype(float), codes[..., 0])


@dataclass(frozen=True)
class Choices:
    tokens: Codes  # (prompts, choices)
    logits: NDArray  # (prompts, choices, known)
    firsts: Codes  # (known, prompts)

    def fit(self, child: Codes) -> "Blend":
        """By Newton's method, on as many of the first prompts as the child has answered."""
        chosen = self.tokens[: len(child)] == child[:, None]
        used = np.flatnonzero(chosen.any(1))
        x = self.logits[used] - self.logits[used, chosen[used].argmax(1), None]
        barred, known = np.where(self.tokens[used] == _ABSENT, -np.inf, 0), x.shape[-1]
        weights = np.zeros(known)
        for _ in range(50):
            terms = scipy.special.softmax(x @ weights + barred, 1)[..., None] * x
            means = terms.sum(1)
            curvature = terms.reshape(-1, known).T @ x.reshape(-1, known) - means.T @ means
            inverse = np.linalg.inv(curvature + _RIDGE * np.eye(known))
            slope = -means.sum(0) - _RIDGE * weights
            weights += (step := inverse @ slope)
            if step @ slope < 1e-3:
                break
        # The sandwich allows for a model that is only near the truth.
        covariance = inverse @ (means.T @ means + _RIDGE * np.eye(known)) @ inverse
        firsts, best = self.firsts[:, : len(child)], weights.argmax()
        similar = np.where(np.arange(known) == best, -1, (firsts == firsts[best]).sum(1))
        return Blend(weights, covariance, len(used), int(similar.argmax()))


@dataclass(frozen=True)
class Blend:
    weights: NDArray
    covariance: NDArray
    size: int
    nearest: int  # the model that is most similar to the best

    @property
    def best(self) -> int:
        return int(self.weights.argmax())

    def pvalue(self, contrasts: NDArray) -> float:
        """That every row of `contrasts`, as a combination of the weights, is over 0."""
        if self.size < _FEWEST or len(self.weights) < 2:
            return 1.0
        errors = np.sqrt(((contrasts @ self.covariance) * contrasts).sum(1))
        return float(scipy.special.ndtr(-(contrasts @ self.weights / errors).min()))
