"""The paper's five scores of a response, and ours, from its tokens' values under the reference."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

SCORES = ("log_rank", "log_likelihood", "rank", "entropy", "lrr")


def score(name: str, ranks: ArrayLike, log_probs: ArrayLike, entropies: ArrayLike) -> float:
    """Score one response. A token's rank is 1 plus the number of tokens with a higher logit.

    An empty response scores as a certain one would: rank 1, and 0 for the other four.
    """
    match name:
        case "log_rank":
            return _mean(_logs(ranks), empty=0.0)
        case "log_likelihood":
            return _mean(_floats(log_probs), empty=0.0)
        case "rank":
            return _mean(_floats(ranks), empty=1.0)
        case "entropy":
            return _mean(_floats(entropies), empty=0.0)
        case "lrr":
            # A greedy response's log ranks sum to 0, so it takes the least sum that any other can have.
            return -math.fsum(_floats(log_probs)) / max(math.fsum(_logs(ranks)), math.log(2))
    raise ValueError(f"Unknown score {name!r}. Choose from {', '.join(SCORES)}.")


def surprise(log_probs: ArrayLike, entropies: ArrayLike) -> float:
    """Summed surprisal minus summed entropy, whose mean is 0 for the reference's own samples."""
    return -math.fsum([*_floats(log_probs), *_floats(entropies)])


def _floats(values: ArrayLike) -> list[float]:
    return np.asarray(values, dtype=float).tolist()


def _logs(ranks: ArrayLike) -> list[float]:
    return [math.log(rank) for rank in _floats(ranks)]


def _mean(values: Sequence[float], empty: float) -> float:
    # fsum rounds once, so the same values in another order tie exactly.
    return math.fsum(values) / len(values) if values else empty
