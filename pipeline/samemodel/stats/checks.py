"""Checks on the arrays that callers pass in."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Scores = NDArray[np.float64]


def as_scores(values: ArrayLike, name: str, ndim: int) -> Scores:
    """Return `values` as floats, or say why they cannot be ranked."""
    try:
        scores = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers, with rows of one length.") from error
    if scores.size == 0:
        raise ValueError(f"{name} is empty.")
    if scores.ndim != ndim:
        raise ValueError(f"{name} must be {ndim}-dimensional, but has shape {scores.shape}.")
    # NaN compares false with everything: it would rank lowest, and pass for evidence.
    if np.isnan(scores).any():
        raise ValueError(f"{name} contains NaN.")
    return scores


def as_paired_scores(target: ArrayLike, reference: ArrayLike, target_ndim: int) -> tuple[Scores, Scores]:
    """Return both sides' scores, which have one row for each prompt."""
    target, reference = as_scores(target, "target", target_ndim), as_scores(reference, "reference", 2)
    if len(target) != len(reference):
        raise ValueError(f"target has {len(target)} prompts, but reference has {len(reference)}.")
    return target, reference
