"""How well a score tells two models' responses apart."""

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from samemodel.stats.checks import as_paired_scores


def mean_aurocs(
    reference: ArrayLike, target: ArrayLike, *, prompts: int, responses: int, trials: int, seed: int
) -> NDArray[np.float64]:
    """Each trial's mean, over drawn prompts, of the AUROC between `responses` scores from each side.

    `reference` is shaped (P, M) and `target` (P, R). The AUROC is the chance that a target score exceeds a
    reference score, with ties as half: 0.5 tells nothing. All draws are without replacement.
    """
    target, reference = as_paired_scores(target, reference, target_ndim=2)
    available = min(reference.shape[1], target.shape[1])
    if not (1 <= prompts <= len(reference) and 1 <= responses <= available):
        raise ValueError(
            f"Cannot draw {prompts} prompts × {responses} responses from {len(reference)} × {available}."
        )
    rng = np.random.default_rng(seed)
    drawn = np.array([rng.choice(len(reference), prompts, replace=False) for _ in range(trials)])
    sides = [rng.permuted(side[drawn], axis=-1)[..., :responses] for side in (target, reference)]
    target_ranks = scipy.stats.rankdata(np.concatenate(sides, axis=-1), axis=-1)[..., :responses]
    wins = target_ranks.sum(-1) - responses * (responses + 1) / 2  # Mann and Whitney's U
    return (wins / responses**2).mean(-1)
