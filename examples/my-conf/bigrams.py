"""A test that sees texts: does the target use pairs of words that the reference does not?"""

from collections import Counter
from functools import cache, lru_cache
from itertools import chain, pairwise

import numpy as np


def new_bigrams_test(target: list[list[str]], reference: list[list[str]], rng: np.random.Generator) -> float:
    """Each side has a list of responses for each prompt. This uses the target's first."""
    counts = [own_bigrams((served[0], *sampled)) for served, sampled in zip(target, reference, strict=True)]
    observed = sum(count[0] for count in counts)
    # If the models are the same, any of a prompt's responses could as well have been the target's.
    permuted = sum(count[rng.integers(len(count), size=199)] for count in counts)
    return (1 + np.sum(permuted >= observed)) / 200


@lru_cache(10_000)  # A trial has the same references at every q.
def own_bigrams(texts: tuple[str, ...]) -> np.ndarray:
    """For each text, how many of its bigrams are in no other."""
    seen = Counter(chain.from_iterable(map(bigrams, texts)))
    single = {bigram for bigram, count in seen.items() if count == 1}
    return np.array([len(bigrams(text) & single) for text in texts])


@cache
def bigrams(text: str) -> frozenset[str]:
    return frozenset(map(" ".join, pairwise(text.split())))
