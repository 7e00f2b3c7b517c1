"""Which queries a dishonest provider gives to the substitute."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from samemodel.stats.pool import Pool, Routing

_ORDINARY = 0.9  # a response is ordinary up to this quantile of its prompt's reference scores


def servable_responses(routing: Routing, pool: Pool) -> NDArray[np.bool_]:
    """Which of the substitute's responses the provider dares to serve. For the others it answers honestly."""
    if routing != "ordinary":
        return np.ones(pool.target_scores.shape, dtype=bool)
    return pool.target_scores <= np.quantile(pool.reference_scores, _ORDINARY, axis=1, keepdims=True)


def thresholds(
    routing: Routing, lengths: NDArray[np.integer], prompts: NDArray[np.intp], repeats: int, rng: Generator
) -> NDArray[np.float64]:
    """For each of `repeats` queries of each prompt, the q above which the substitute answers it.

    One draw serves every q, so a result at one q does not depend on which others are asked for.
    """
    chance = rng.random((*prompts.shape, repeats))
    match routing:
        case "constant" | "ordinary":
            return chance
        case "long":
            # The longest share q of the pool is substituted; chance splits the length at the boundary.
            ordered, asked = np.sort(lengths), lengths[prompts][..., None]
            shorter, no_longer = ordered.searchsorted(asked, "left"), ordered.searchsorted(asked, "right")
            return (len(lengths) - no_longer + chance * (no_longer - shorter)) / len(lengths)
        case "unrepeated":
            return np.where(np.arange(repeats) == 0, chance, np.inf)
    raise ValueError(f"Unknown routing {routing!r}. Choose from constant, long, unrepeated, ordinary.")
